#include <nanobind/stl/vector.h>

#include <chrono>
#include <memory>
#include <vector>

#include "bindings.hpp"
#include "core/cpu.hpp"

namespace sprat::python {

namespace {

// Runs tasks one after another and times them, so that few cores can tell how many would fare.
class TaskClock : public Executor {
 public:
  void run(std::int64_t count, const std::function<void(std::int64_t)>& task) override {
    std::vector<double>& seconds = rounds.emplace_back();
    for (std::int64_t i = 0; i < count; ++i) {
      const auto start = std::chrono::steady_clock::now();
      task(i);
      seconds.push_back(
          std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count());
    }
  }

  std::vector<std::vector<double>> rounds;
};

// For the benchmark. No other thread may be using sprat.
std::vector<std::vector<double>> time_tasks(const nb::callable& call) {
  TaskClock clock;
  set_executor(&clock);
  const std::unique_ptr<Executor, void (*)(Executor*)> restore{
      &clock, [](Executor*) { set_executor(nullptr); }};
  call();
  return std::move(clock.rounds);
}

}  // namespace

void bind_runtime(nb::module_& m) {
  m.def("time_tasks", time_tasks, "call"_a);
  m.def("set_num_threads", set_num_threads, "threads"_a);
  m.def("get_num_threads", get_num_threads);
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
