// The one way in which sprat uses threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

namespace sprat {

/// A borrowed `void(std::int64_t)` callable.
class TaskRef {
 public:
  template <class Task>
  TaskRef(const Task& task) noexcept
      : task_(&task),
        call_([](const void* erased, std::int64_t i) { (*static_cast<const Task*>(erased))(i); }) {}

  void operator()(std::int64_t i) const { call_(task_, i); }

 private:
  const void* task_;
  void (*call_)(const void*, std::int64_t);
};

/// Calls `task(i)` for each `i` in [0, count), on any threads and in any order. Tasks must not
/// throw. A nested call runs on the calling thread.
void parallel_for(std::int64_t count, TaskRef task);

/// The number of tasks for `work`, in which none gets less than `grain`: enough for threads that
/// run at different speeds to finish together, and 1 where a second thread would not pay.
std::int64_t task_count(std::int64_t work, std::int64_t grain) noexcept;

/// A grain for loops that spend about a nanosecond on each item.
inline constexpr std::int64_t kLightGrain = 16384;

/// The half-open range [begin, end).
struct Range {
  std::int64_t begin;
  std::int64_t end;

  constexpr std::int64_t size() const noexcept { return end - begin; }
};

/// Share `i` of [0, size), when that is cut into `shares` nearly equal ones.
constexpr Range share_of(std::int64_t size, std::int64_t shares, std::int64_t i) noexcept {
  const std::int64_t each = size / shares;
  const std::int64_t longer = size % shares;
  return {i * each + std::min(i, longer), (i + 1) * each + std::min(i + 1, longer)};
}

/// Calls `body(range)` on ranges that cover [0, size). Where they are cut depends on the thread
/// count, so the result must not.
template <class Body>
void parallel_ranges(std::int64_t size, std::int64_t grain, const Body& body) {
  if (size == 0) return;
  const std::int64_t tasks = task_count(size, grain);
  parallel_for(tasks, [&](std::int64_t task) { body(share_of(size, tasks, task)); });
}

/// `parallel_ranges` over `slabs` runs of `size`. It calls `body(slab, range)`.
template <class Body>
void parallel_slabs(std::int64_t slabs, std::int64_t size, std::int64_t grain, const Body& body) {
  parallel_ranges(slabs * size, grain, [&](Range share) {
    for (std::int64_t slab = share.begin / size; slab * size < share.end; ++slab) {
      body(slab, Range{std::max<std::int64_t>(share.begin - slab * size, 0),
                       std::min(share.end - slab * size, size)});
    }
  });
}

/// One for each thread, or for each task if there are fewer.
std::int64_t worker_count(std::int64_t tasks) noexcept;

/// Calls `body(worker, task)` for each task, of which there are no fewer than workers. A worker's
/// calls come one after another, so they can share a workspace, and its first task has its number.
template <class Body>
void parallel_workers(std::int64_t workers, std::int64_t tasks, const Body& body) {
  // An executor may start its workers one by one, and the first must not have taken everything.
  const std::int64_t most = (3 * tasks + 2 * workers - 1) / (2 * workers);
  std::atomic<std::int64_t> next = workers;
  parallel_for(workers, [&](std::int64_t worker) {
    body(worker, worker);
    for (std::int64_t done = 1, task = 0; done < most && (task = next++) < tasks; ++done)
      body(worker, task);
  });
}

/// Lowers `least` to `value`, if that is less.
inline void atomic_min(std::atomic<std::int64_t>& least, std::int64_t value) noexcept {
  std::int64_t seen = least.load();
  while (value < seen && !least.compare_exchange_weak(seen, value)) {}
}

/// The first `i` in [0, size) for which `matches(i)`. Built for searches that mostly find nothing.
template <class Predicate>
std::optional<std::int64_t> parallel_find(std::int64_t size, const Predicate& matches) {
  constexpr std::int64_t kBlock = 1024;
  std::atomic<std::int64_t> first = size;
  parallel_ranges(size, kLightGrain, [&](Range range) {
    for (std::int64_t i = range.begin; i < range.end && i < first; i += kBlock) {
      // Without an early exit, the loop over a block vectorises.
      const std::int64_t end = std::min(i + kBlock, range.end);
      unsigned found = 0;
      for (std::int64_t j = i; j < end; ++j) found |= static_cast<unsigned>(matches(j));
      if (found == 0) continue;
      while (i + 1 < end && !matches(i)) ++i;
      atomic_min(first, i);
    }
  });
  return first == size ? std::nullopt : std::optional{first.load()};
}

}  // namespace sprat
