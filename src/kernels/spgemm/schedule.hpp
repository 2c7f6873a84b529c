// What the passes over a product of sparse rows share.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/thresholds.hpp"
#include "kernels/index/positions.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/spgemm/spgemm.hpp"
#include "kernels/views.hpp"
#include "platform/compiler.hpp"
#include "sprat/runtime.hpp"

namespace sprat::kernels::gustavson {

template <class I>
struct Structure {
  explicit Structure(const SparseRows& rows)
      : offsets(rows.offsets.data<I>()),
        indices(rows.indices.data<I>()),
        is_canonical(rows.is_canonical) {}

  Range row(std::int64_t r) const { return {offsets[r], offsets[r + 1]}; }

  const I* offsets;
  const I* indices;
  bool is_canonical;
};

// Prefetches for the entries of `a` that come after `p`, if `b` is too large for the cache. Each of
// the three steps reads what the one before it fetched: a row's offset, its entries, their slots.
template <class I>
class LookAhead {
 public:
  LookAhead(const SparseRows& a, const SparseRows& b)
      : a_(a), b_(b), end_(is_far(b) ? a.indices.numel() - kToOffset : 0) {}

  SPRAT_INLINE void offset(std::int64_t p) const {
    if (p < end_) prefetch_line(b_.offsets + a_.indices[p + kToOffset]);
  }

  template <class Slot, class... Number>
  SPRAT_INLINE void all(std::int64_t p, const Slot* slots, const Number*... values) const {
    if (p >= end_) return;
    offset(p);
    const std::int64_t first = b_.offsets[a_.indices[p + kToEntries]];
    prefetch_line(b_.indices + first);
    (prefetch_line(values + first), ...);
    const Range row = b_.row(a_.indices[p + kToSlots]);
    for (std::int64_t q = row.begin; q < std::min(row.end, row.begin + kMostSlots); ++q) {
      prefetch_to_write(slots + b_.indices[q]);
    }
  }

 private:
  static constexpr std::int64_t kToOffset = 48;
  static constexpr std::int64_t kToEntries = 24;
  static constexpr std::int64_t kToSlots = 10;
  static constexpr std::int64_t kMostSlots = 8;

  static bool is_far(const SparseRows& b) {
    return exceeds((b.offsets.numel() + 2 * b.indices.numel()) * std::int64_t{sizeof(I)},
                   "far_sparse_bytes");
  }

  Structure<I> a_;
  Structure<I> b_;
  std::int64_t end_;
};

enum class LongRows : std::uint8_t { set_aside, included };

// Cuts the rows into shares of equal work, for each pass over them.
template <class I>
class Schedule {
 public:
  Schedule(const SparseRows& first, const SparseRows& second, std::int64_t width, LongRows longs)
      : a(first),
        b(second),
        ahead(first, second),
        rows(first.offsets.numel() - 1),
        columns(width),
        work_(rows + 1) {
    std::atomic<std::int64_t> least = 0;
    std::atomic<std::int64_t> total = 0;
    work_[0] = 0;
    parallel_ranges(rows, kLightGrain / 8, [&](Range range) {
      std::int64_t longest_of_each = 0;
      std::int64_t own = 0;
      for (std::int64_t r = range.begin; r < range.end; ++r) {
        std::int64_t products = 0;
        std::int64_t longest = 0;
        for (std::int64_t p = a.offsets[r]; p < a.offsets[r + 1]; ++p) {
          ahead.offset(p);
          products += b.row(a.indices[p]).size() + 1;
          longest = std::max(longest, b.row(a.indices[p]).size());
        }
        work_[r + 1] = products + 1;
        longest_of_each += longest;
        own += products;
      }
      total += own;
      least += longest_of_each;
    });
    if (longs == LongRows::set_aside) set_aside_long_rows(total);
    prefix_sums(work_.data(), rows + 1);
    least_entries = least;
    tasks_ = task_count(work_[rows], kLightGrain / 4);
    workers = std::clamp<std::int64_t>(work_[rows] / (columns / 2 + 1), 1, worker_count(tasks_));
  }

  // Calls `worker.start()` on each worker's own thread, and then `worker(row)` for each row but the
  // long ones.
  template <class Worker, class... Arguments>
  void run(const Arguments&... arguments) const {
    std::vector<Worker> all;
    all.reserve(static_cast<std::size_t>(workers));
    for (std::int64_t w = 0; w < workers; ++w) all.emplace_back(*this, arguments...);
    parallel_workers(workers, tasks_, [&](std::int64_t w, std::int64_t task) {
      const Worker& worker = all[static_cast<std::size_t>(w)];
      if (task == w) worker.start();
      for (std::int64_t r = first_row(task), end = first_row(task + 1); r < end; ++r) {
        if (work_of(r) > 0) worker(r);
      }
    });
  }

  // One for each of the row's products and entries, and one more.
  std::int64_t work_of(std::int64_t r) const { return work_[r + 1] - work_[r]; }

  Structure<I> a;
  Structure<I> b;
  LookAhead<I> ahead;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t least_entries = 0;
  std::int64_t workers = 1;
  std::vector<std::int64_t> long_rows;

 private:
  void set_aside_long_rows(std::int64_t total) {
    if (!exceeds(get_num_threads(), "long_row_cost")) return;
    const std::int64_t share = total / get_num_threads() * value_of("long_row_cost");
    const Array found = positions_where(rows, [&](std::int64_t r) {
      return work_[r + 1] > share && a.row(r).size() > 1 &&
             exceeds(work_[r + 1], "long_row_products");
    });
    for (std::int64_t i = 0; i < found.numel(); ++i) {
      work_[long_rows.emplace_back(Indices{found}[i]) + 1] = 0;
    }
  }

  std::int64_t first_row(std::int64_t task) const {
    if (task == tasks_) return rows;
    const std::int64_t work = share_of(work_[rows], tasks_, task).begin;
    return std::lower_bound(work_.data(), work_.data() + rows, work) - work_.data();
  }

  Scratch<std::int64_t> work_;
  std::int64_t tasks_ = 1;
};

}  // namespace sprat::kernels::gustavson
