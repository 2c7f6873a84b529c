// An idle OpenMP thread spins on its core, and a team waits for all of its members. So where calls
// alternate with those of a BLAS that has its own threads, each pool waits out the other's time
// slices. An idle thread here yields its core, and nobody waits for one that has not started.
#include "core/pool.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <thread>

#include "core/memory.hpp"
#include "platform/process.hpp"

namespace sprat {
namespace {

// An iterative solver comes back within this time, and waking a thread costs a tenth of it.
constexpr std::chrono::microseconds kPatience{1000};

// Returns once `value` is not `old`.
void await_change(const std::atomic<std::uint32_t>& value, std::uint32_t old) {
  const auto start = std::chrono::steady_clock::now();
  while (value.load() == old) {
    if (std::chrono::steady_clock::now() - start > kPatience) value.wait(old);
    std::this_thread::yield();
  }
}

struct Job {
  int threads;
  TaskRef work;
};

// It is never destroyed, since its threads outlive `main`.
class Pool {
 public:
  void run(const Job& job) {
    if (is_taken_.exchange(true)) {
      job.work(0);
      return;
    }
    grow_to(job.threads);
    job_ = &job;
    ++round_;
    round_.notify_all();
    job.work(0);
    job_ = nullptr;
    while (const std::uint32_t left = working_.load()) await_change(working_, left);
    is_taken_ = false;
  }

  void dismiss() {
    if (size_ == 1 || is_taken_.exchange(true)) return;
    is_dismissed_ = true;
    ++round_;
    round_.notify_all();
    while (size_ > 1) std::this_thread::yield();
    is_dismissed_ = false;
    is_taken_ = false;
  }

 private:
  // If the system refuses a thread, fewer do the work.
  void grow_to(int threads) {
    try {
      for (; size_ < threads; ++size_)
        start_thread([this, number = size_.load(), seen = round_.load()] { serve(number, seen); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  void serve(int number, std::uint32_t seen) {
    for (bool is_wanted = true;;) {
      is_wanted ? await_change(round_, seen) : round_.wait(seen);
      seen = round_;
      if (is_dismissed_) break;
      ++working_;  // before it reads the job, which then stays until it is done
      if (const Job* job = job_) {
        is_wanted = number < job->threads;
        if (is_wanted) job->work(number);
      }
      if (--working_ == 0) working_.notify_one();
    }
    --size_;
  }

  std::atomic<bool> is_taken_ = false;
  std::atomic<bool> is_dismissed_ = false;
  std::atomic<int> size_ = 1;  // with the caller
  alignas(kCacheLine) std::atomic<const Job*> job_ = nullptr;
  std::atomic<std::uint32_t> round_ = 0;
  alignas(kCacheLine) std::atomic<std::uint32_t> working_ = 0;
};

constinit Pool pool;

// Python warns of a fork beside other threads. A child has none of them, so it starts afresh.
[[maybe_unused]] const bool kRestartsAfterForks =
    at_fork({.before = dismiss_pool, .in_child = [] { std::construct_at(&pool); }});

}  // namespace

void run_on_pool(int threads, TaskRef work) noexcept { pool.run({threads, work}); }

void dismiss_pool() noexcept { pool.dismiss(); }

}  // namespace sprat
