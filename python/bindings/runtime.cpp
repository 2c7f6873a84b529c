#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "core/thread_count.hpp"
#include "core/thresholds.hpp"
#include "platform/cpu.hpp"
#include "platform/openmp.hpp"

// threadpoolctl knows a library by its symbols.
extern "C" NB_EXPORT int sprat_thread_count() { return sprat::own_thread_count(); }
extern "C" NB_EXPORT void sprat_set_thread_count(int threads) {
  sprat::set_own_thread_count(threads);
}

namespace sprat::python {

namespace {

// Runs tasks one after another, in order or shuffled, and times them. So a machine with few cores
// can tell how many would fare, and that their order changes nothing.
class TaskClock : public Executor {
 public:
  explicit TaskClock(bool shuffle) : shuffle_(shuffle) { set_executor(this); }
  ~TaskClock() override { set_executor(nullptr); }

  void run(std::int64_t count, const std::function<void(std::int64_t)>& task) override {
    std::vector<std::int64_t> order(static_cast<std::size_t>(count));
    std::iota(order.begin(), order.end(), 0);
    if (shuffle_) std::ranges::shuffle(order, engine_);
    std::vector<double>& seconds = rounds.emplace_back();
    // One task's end is the next one's start, so that the clock's own time does not seem serial.
    auto start = std::chrono::steady_clock::now();
    for (const std::int64_t i : order) {
      task(i);
      const auto end = std::chrono::steady_clock::now();
      seconds.push_back(std::chrono::duration<double>{end - std::exchange(start, end)}.count());
    }
  }

  std::vector<std::vector<double>> rounds;

 private:
  bool shuffle_;
  std::minstd_rand engine_;
};

// For the benchmark and the tests. No other thread may be using sprat.
std::vector<std::vector<double>> time_tasks(const nb::callable& call, bool shuffle) {
  TaskClock clock{shuffle};
  call();
  return std::move(clock.rounds);
}

// Runs tasks from the last to the first, so that tests can cut work for many threads at no cost.
class Backwards : public Executor {
  void run(std::int64_t count, const std::function<void(std::int64_t)>& task) override {
    while (count-- > 0) task(count);
  }
};

void bind_for_tests(nb::module_& m) {
  m.def(
      "reverse_tasks",
      [](bool reversed) {
        static Backwards backwards;
        set_executor(reversed ? &backwards : nullptr);
      },
      "reversed"_a);
  m.def("threshold_names", [] {
    std::vector<std::string_view> names(kThresholds.size());
    std::ranges::transform(kThresholds, names.begin(), &ThresholdValues::name);
    return names;
  });
  m.def("move_threshold", move_threshold, "row"_a, "moved"_a);
  m.def(
      "collect_sides",
      [](std::size_t row) {
        const Sides sides = collect_sides(row);
        return std::pair{sides.below, sides.above};
      },
      "row"_a);
}

}  // namespace

void bind_runtime(nb::module_& m) {
  bind_for_tests(m);
  m.def("time_tasks", time_tasks, "call"_a, "shuffle"_a = false);
  m.def("set_num_threads", set_num_threads, "threads"_a);
  m.def("get_num_threads", [] {
    find_openmp();  // PyTorch may have been imported since the last call
    return get_num_threads();
  });
  m.def("borrow_threads", borrow_threads, "threads"_a);
  m.def("release_memory", release_memory, WithoutGil{});
  m.def("cap_isa", [](std::string_view name) { cap_isa(parse_isa(name)); }, "name"_a);
  m.def("config", [] {
    const Config now = config();
    nb::dict result;
    result["version"] = now.version;
    result["isa"] = now.isa;
    result["threads"] = now.threads;
    result["openmp"] = now.openmp;
    result["cached_bytes"] = now.cached_bytes;
    result["cache_limit_bytes"] = now.cache_limit_bytes;
    return result;
  });
}

}  // namespace sprat::python
