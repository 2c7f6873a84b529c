#include "core/parallel.hpp"

#include <pthread.h>

#include <array>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "core/borrowed_threads.hpp"
#include "core/call.hpp"
#include "core/memory.hpp"
#include "core/pool.hpp"
#include "core/thresholds.hpp"
#include "platform/cpu.hpp"
#include "platform/environment.hpp"
#include "sprat/runtime.hpp"

namespace sprat {
namespace {

constexpr int kMostThreads = 1024;
constexpr std::int64_t kTasksPerThread = 16;

constinit std::atomic<int> chosen_threads = 0;   // 0 until first asked for
constinit std::atomic<int> overruled_limit = 0;  // OpenMP's, when the program last chose
constinit std::atomic<Executor*> host_executor = nullptr;
constinit std::atomic<bool> prefers_pool = false;
constinit thread_local bool inside_task = false;
constinit thread_local int borrowed_threads = 0;

void run_task(TaskRef task, std::int64_t i) noexcept {
  inside_task = true;
  task(i);
  inside_task = false;
}

// What `omp_set_num_threads` last set on this thread, as threadpoolctl and PyTorch do.
int openmp_limit() noexcept {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return kMostThreads;
#endif
}

int default_threads() noexcept {
  const std::int64_t asked = environment_count("OMP_NUM_THREADS").value_or(0);
  return static_cast<int>(std::min<std::int64_t>(asked > 0 ? asked : usable_cpus(), kMostThreads));
}

#ifdef _OPENMP

// GCC's runtime leaves a forked child waiting for the parent's threads. A pause ends them first, so
// that both processes start new ones. It is a soft one, since a hard one would make LLVM's and
// Intel's runtimes, which may stand in for GCC's, forget the program's thread count.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

#endif

// Each thread starts on its own stretch of the tasks, then helps with the others'. So neighbouring
// tasks share a core's cache, and so does the same task in consecutive calls.
void run_on_team(std::int64_t count, TaskRef task, int threads) {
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
#ifdef _OPENMP
  if (borrowed_threads > 0 || !prefers_pool) {
    // The team always has its full size: libgomp ends the threads that a smaller one leaves out.
#pragma omp parallel num_threads(threads)
    work(omp_get_thread_num());
    return;
  }
#endif
  run_on_pool(threads, work);
}

}  // namespace

void parallel_for(std::int64_t count, TaskRef task) {
  if (count > 1 && !inside_task) {
    if (Executor* executor = host_executor.load()) {
      executor->run(count, [task](std::int64_t i) { run_task(task, i); });
      return;
    }
    if (const int threads = get_num_threads(); threads > 1) {
      run_on_team(count, task, threads);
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
  return std::min({light / value_of("task_work"), work, threads * kTasksPerThread});
}

bool has_openmp() noexcept {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

void set_num_threads(int threads) {
  if (threads < 1 || threads > kMostThreads) {
    Call{"set_num_threads"}.fail("the count must be from 1 to ", kMostThreads, ", not ", threads);
  }
  chosen_threads = threads;
  overruled_limit = openmp_limit();
}

int borrow_threads(int threads) noexcept {
  return std::exchange(borrowed_threads, std::clamp(threads, 0, kMostThreads));
}

void prefer_own_pool(bool prefers) noexcept { prefers_pool = prefers; }

int get_num_threads() noexcept {
  if (borrowed_threads > 0) return borrowed_threads;
  if (int unset = 0; chosen_threads == unset)
    chosen_threads.compare_exchange_strong(unset, default_threads());
  const int limit = openmp_limit();
  return limit == overruled_limit ? chosen_threads.load() : std::min(chosen_threads.load(), limit);
}

void set_executor(Executor* executor) noexcept { host_executor = executor; }

}  // namespace sprat
