#include "core/parallel.hpp"

#include <array>
#include <bit>
#include <chrono>

#include "core/call.hpp"
#include "core/memory.hpp"
#include "core/pool.hpp"
#include "core/thread_count.hpp"
#include "core/thresholds.hpp"
#include "platform/cpu.hpp"
#include "platform/environment.hpp"
#include "platform/openmp.hpp"
#include "platform/process.hpp"
#include "sprat/runtime.hpp"

namespace sprat {
namespace {

constexpr int kMostThreads = 1024;
constexpr std::int64_t kTasksPerThread = 16;

constinit std::atomic<int> chosen_threads = 0;   // 0 until first asked for
constinit std::atomic<int> overruled_limit = 0;  // OpenMP's, when the program last chose
constinit std::atomic<Executor*> host_executor = nullptr;

struct ThreadState {
  static ThreadState own() noexcept { return std::bit_cast<ThreadState>(thread_word()); }
  void adopt() const noexcept { set_thread_word(std::bit_cast<std::uint32_t>(*this)); }

  std::int16_t borrowed_threads;
  std::int16_t inside_task;
};

int borrowed_threads() noexcept { return ThreadState::own().borrowed_threads; }

void run_task(TaskRef task, std::int64_t i) noexcept {
  const ThreadState outside = ThreadState::own();
  ThreadState{outside.borrowed_threads, 1}.adopt();
  task(i);
  outside.adopt();
}

int default_threads() noexcept {
  const std::int64_t asked = environment_count("OMP_NUM_THREADS").value_or(0);
  return static_cast<int>(std::min<std::int64_t>(asked > 0 ? asked : usable_cpus(), kMostThreads));
}

// A team waits for all of its members. Beside another library's spinning threads, such as those of
// NumPy's BLAS in a solver, each call then waits out a time slice, and takes many times as long.
class Punctuality {
 public:
  void note(std::chrono::steady_clock::duration delay) noexcept {
    if (delay > std::chrono::milliseconds{1}) {
      debt_ += kCallsToMakeUp;
    } else if (debt_ > 0 && !is_lost()) {
      --debt_;
    }
  }
  bool is_lost() const noexcept { return debt_ > 4 * kCallsToMakeUp; }

 private:
  static constexpr int kCallsToMakeUp = 16;
  std::atomic<int> debt_ = 0;
};

constinit Punctuality punctuality;

// The team always has its full size: GCC's runtime ends the threads that a smaller one leaves out.
void run_on_openmp(const OpenMp& openmp, int threads, TaskRef work) {
  const bool is_timed = borrowed_threads() == 0;
  const auto start = std::chrono::steady_clock::now();
  auto member = [&] {
    const int number = openmp.thread_number();
    if (is_timed && number == threads - 1)
      punctuality.note(std::chrono::steady_clock::now() - start);
    work(number);
  };
  openmp.parallel([](void* erased) { (*static_cast<decltype(member)*>(erased))(); }, &member,
                  static_cast<unsigned>(threads), 0);
}

// Each thread starts on its own stretch of the tasks, then helps with the others'. So neighbouring
// tasks share a core's cache, and so does the same task in consecutive calls.
void run_on_team(std::int64_t count, TaskRef task, int threads, const OpenMp* openmp) {
  struct alignas(kCacheLine) Stretch {
    std::atomic<std::int64_t> taken = 0;
  };
  constexpr std::int64_t kStretches = 64;
  std::array<Stretch, kStretches> stretches;
  const std::int64_t used = std::min({count, std::int64_t{threads}, kStretches});
  const auto work = [&](std::int64_t own) {
    for (std::int64_t step = 0; step < used; ++step) {
      const std::int64_t stretch = (own + step) % used;
      const Range range = share_of(count, used, stretch);
      std::atomic<std::int64_t>& taken = stretches[static_cast<std::size_t>(stretch)].taken;
      while (taken.load(std::memory_order_relaxed) < range.size()) {
        const std::int64_t i = range.begin + taken.fetch_add(1, std::memory_order_relaxed);
        if (i < range.end) run_task(task, i);
      }
    }
  };
  if (openmp == nullptr || (borrowed_threads() == 0 && punctuality.is_lost())) {
    run_on_pool(threads, work);
    return;
  }
  if (!punctuality.is_lost()) dismiss_pool();
  run_on_openmp(*openmp, threads, work);
}

}  // namespace

void parallel_for(std::int64_t count, TaskRef task) {
  if (count > 1 && ThreadState::own().inside_task == 0) {
    if (Executor* executor = host_executor.load()) {
      executor->run(count, [task](std::int64_t i) { run_task(task, i); });
      return;
    }
    const OpenMp* openmp = find_openmp();
    if (const int threads = get_num_threads(); threads > 1) {
      run_on_team(count, task, threads, openmp);
      return;
    }
  }
  for (std::int64_t i = 0; i < count; ++i) task(i);
}

std::int64_t task_count(std::int64_t work, std::int64_t grain) noexcept {
  const int threads = get_num_threads();
  if (threads == 1) return 1;
  const std::int64_t light =
      saturating_product(work, kLightGrain) / std::max<std::int64_t>(grain, 1);
  if (!reaches(light / 2, "task_work")) return 1;
  const std::int64_t most =
      std::min({light / value_of("task_work"), work, threads * kTasksPerThread});
  return most > threads ? most - most % threads : most;  // so that no last round has idle threads
}

std::int64_t worker_count(std::int64_t tasks) noexcept {
  return std::min<std::int64_t>(tasks, get_num_threads());
}

int own_thread_count() noexcept {
  if (int unset = 0; chosen_threads == unset)
    chosen_threads.compare_exchange_strong(unset, default_threads());
  return chosen_threads;
}

void set_own_thread_count(int threads) noexcept {
  chosen_threads = std::clamp(threads, 1, kMostThreads);
}

void set_num_threads(int threads) {
  if (threads < 1 || threads > kMostThreads) {
    Call{"set_num_threads"}.fail("the count must be from 1 to ", kMostThreads, ", not ", threads);
  }
  chosen_threads = threads;
  const OpenMp* openmp = find_openmp();
  overruled_limit = openmp != nullptr ? openmp->most_threads() : default_threads();
}

int borrow_threads(int threads) noexcept {
  const ThreadState before = ThreadState::own();
  ThreadState{static_cast<std::int16_t>(std::clamp(threads, 0, kMostThreads)), before.inside_task}
      .adopt();
  return before.borrowed_threads;
}

int get_num_threads() noexcept {
  if (const int borrowed = borrowed_threads(); borrowed > 0) return borrowed;
  const int own = own_thread_count();
  const OpenMp* openmp = known_openmp();
  const int limit = openmp != nullptr ? openmp->most_threads() : own;
  return limit == overruled_limit ? own : std::min(own, limit);
}

void set_executor(Executor* executor) noexcept { host_executor = executor; }

}  // namespace sprat
