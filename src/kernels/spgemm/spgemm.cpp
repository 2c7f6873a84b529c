// Method. This is Gustavson's. The rows are cut into shares of equal work, which is their number of
// products. One pass counts each row's distinct columns, so that the result is allocated exactly,
// and a second adds the products up in a table with a slot for every column. A row's columns are
// then put in order, unless it has so many that the table is read. A row that would keep the other
// threads waiting goes to long_row.hpp.
//
// Workspace: two offsets for each row, and a table for each worker. There are no more workers than
// have a product for every second slot of theirs.
#include "kernels/spgemm/spgemm.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>
#include <vector>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/thresholds.hpp"
#include "kernels/index/move_elements.hpp"
#include "kernels/index/positions.hpp"
#include "kernels/simd/scalar_lanes.hpp"
#include "kernels/sort/column_sorter.hpp"
#include "kernels/spgemm/long_row.hpp"
#include "kernels/views.hpp"
#include "sprat/runtime.hpp"

namespace sprat::kernels {
namespace {

template <class I>
struct Structure {
  explicit Structure(const SparseRows& rows)
      : offsets(rows.offsets.data<I>()), indices(rows.indices.data<I>()) {}

  Range row(std::int64_t r) const { return {offsets[r], offsets[r + 1]}; }

  const I* offsets;
  const I* indices;
};

// Prefetches for the entries of `a` that come after `p`, if `b` is too large for the cache. Each of
// the three steps reads what the one before it fetched: a row's offset, its entries, their slots.
template <class I>
class LookAhead {
 public:
  LookAhead(const SparseRows& a, const SparseRows& b)
      : a_(a), b_(b), end_(is_far(b) ? a.indices.numel() - kToOffset : 0) {}

  [[gnu::always_inline]] void offset(std::int64_t p) const {
    if (p < end_) __builtin_prefetch(b_.offsets + a_.indices[p + kToOffset]);
  }

  template <class Slot, class... Number>
  [[gnu::always_inline]] void all(std::int64_t p, const Slot* slots,
                                  const Number*... values) const {
    if (p >= end_) return;
    offset(p);
    const std::int64_t first = b_.offsets[a_.indices[p + kToEntries]];
    __builtin_prefetch(b_.indices + first);
    (__builtin_prefetch(values + first), ...);
    const Range row = b_.row(a_.indices[p + kToSlots]);
    for (std::int64_t q = row.begin; q < std::min(row.end, row.begin + kMostSlots); ++q) {
      __builtin_prefetch(slots + b_.indices[q], 1);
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

// What both passes share.
template <class I>
class Schedule {
 public:
  Schedule(const SparseRows& first, const SparseRows& second, std::int64_t width)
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
    set_aside_long_rows(total);
    std::partial_sum(work_.data(), work_.data() + rows + 1, work_.data(), saturating_sum);
    least_entries = least;
    tasks_ = task_count(work_[rows], kLightGrain / 4);
    workers = std::clamp<std::int64_t>(work_[rows] / (columns / 2 + 1), 1,
                                       std::min<std::int64_t>(tasks_, get_num_threads()));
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
        if (work_[r + 1] > work_[r]) worker(r);
      }
    });
  }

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

template <class I>
class Counter {
 public:
  Counter(const Schedule<I>& schedule, std::int64_t* counts)
      : a_(schedule.a),
        b_(schedule.b),
        ahead_(schedule.ahead),
        columns_(schedule.columns),
        seen_in_(columns_),
        counts_(counts) {}

  void start() const { std::fill_n(seen_in_.data(), columns_, -1); }

  void operator()(std::int64_t r) const {
    const Range row = a_.row(r);
    if (row.size() == 1) {
      counts_[r] = b_.row(a_.indices[row.begin]).size();
      return;
    }
    I* seen_in = seen_in_.data();
    const I* column = b_.indices;
    std::int64_t count = 0;
    for (std::int64_t p = row.begin; p < row.end && count < columns_; ++p) {
      ahead_.all(p, seen_in);
      const Range other = b_.row(a_.indices[p]);
      for (std::int64_t q = other.begin; q < other.end; ++q) {
        count += std::exchange(seen_in[column[q]], static_cast<I>(r)) != r ? 1 : 0;
      }
    }
    counts_[r] = count;
  }

 private:
  Structure<I> a_;
  Structure<I> b_;
  LookAhead<I> ahead_;
  std::int64_t columns_;
  Scratch<I> seen_in_;  // the last row that had each column
  std::int64_t* counts_;
};

template <class I, class Number>
class Accumulator {
 public:
  Accumulator(const Schedule<I>& schedule, const SparseRows& a, const SparseRows& b,
              const SparseRows& out)
      : a_(schedule.a),
        b_(schedule.b),
        ahead_(schedule.ahead),
        a_values_(a.values.data<Number>()),
        b_values_(b.values.data<Number>()),
        offsets_(out.offsets.data<std::int64_t>()),
        indices_(out.indices.mutable_data<I>()),
        values_(out.values.mutable_data<Number>()),
        columns_(schedule.columns),
        many_(columns_ / 4),
        slots_(columns_),
        sorter_(columns_) {}

  void start() const {
    std::fill_n(slots_.data(), columns_, Slot{Number{0}, -1});
    sorter_.start();
  }

  void operator()(std::int64_t r) const {
    const Range row = a_.row(r);
    const std::int64_t count = offsets_[r + 1] - offsets_[r];
    I* index = indices_ + offsets_[r];
    Number* value = values_ + offsets_[r];
    if (row.size() == 1) {
      const std::int64_t first = b_.offsets[a_.indices[row.begin]];
      std::copy_n(b_.indices + first, count, index);
      std::transform(b_values_ + first, b_values_ + first + count, value,
                     [weight = a_values_[row.begin]](Number x) { return L::mul(weight, x); });
      return;
    }
    Slot* slots = slots_.data();
    if (count < many_) {
      add_up<true>(row, static_cast<I>(r));
      sorter_.sort(count, index);
    } else {
      add_up<false>(row, static_cast<I>(r));
      for (std::int64_t column = 0, k = 0; k < count; ++column) {
        index[k] = static_cast<I>(column);
        k += slots[column].seen_in == r ? 1 : 0;
      }
    }
    for (std::int64_t k = 0; k < count; ++k)
      value[k] = std::exchange(slots[index[k]].sum, Number{0});
  }

 private:
  using L = ScalarLanes<Number>;

  struct Slot {
    Number sum;
    I seen_in;
  };

  template <bool kListsColumns>
  void add_up(Range row, I r) const {
    Slot* slots = slots_.data();
    I* found = sorter_.found();
    const I* columns = b_.indices;
    const Number* values = b_values_;
    for (std::int64_t p = row.begin; p < row.end; ++p) {
      ahead_.all(p, slots, values);
      const Number weight = a_values_[p];
      const Range other = b_.row(a_.indices[p]);
      for (std::int64_t q = other.begin; q < other.end; ++q) {
        const I column = columns[q];
        Slot& slot = slots[column];
        slot.sum = L::mul_add(weight, values[q], slot.sum);
        if constexpr (kListsColumns) {
          *found = column;
          found += slot.seen_in != r ? 1 : 0;
        }
        slot.seen_in = r;
      }
    }
  }

  Structure<I> a_;
  Structure<I> b_;
  LookAhead<I> ahead_;
  const Number* a_values_;
  const Number* b_values_;
  const std::int64_t* offsets_;
  I* indices_;
  Number* values_;
  std::int64_t columns_;
  std::int64_t many_;  // entries, in a row that is read off the table
  Scratch<Slot> slots_;
  ColumnSorter<I> sorter_;
};

template <class I>
SparseRows multiply(const SparseRows& a, const SparseRows& b, std::int64_t columns) {
  const Schedule<I> schedule{a, b, columns};
  const DType dtype = a.values.dtype();
  const std::int64_t entry_bytes = size_of(dtype) + size_of(dtype_of<I>);
  expect_memory(saturating_product(schedule.least_entries, entry_bytes));

  const Array offsets = Array::empty({schedule.rows + 1}, DType::int64);
  auto* offset = offsets.mutable_data<std::int64_t>();
  offset[0] = 0;
  schedule.template run<Counter<I>>(offset + 1);
  std::vector<SparseRows> long_ones;
  for (const std::int64_t r : schedule.long_rows) {
    offset[r + 1] = long_ones.emplace_back(accumulate_long_row(a, b, columns, r)).indices.numel();
  }
  std::partial_sum(offset, offset + schedule.rows + 1, offset);
  const std::int64_t entries = offset[schedule.rows];
  expect_memory(saturating_product(entries, entry_bytes));

  SparseRows out{offsets, Array::empty({entries}, dtype_of<I>), Array::empty({entries}, dtype)};
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    schedule.template run<Accumulator<I, Wide<T>>>(a, b, out);
  });
  for (std::size_t i = 0; i < long_ones.size(); ++i) {
    const SparseRows& row = long_ones[i];
    const std::int64_t first = offset[schedule.long_rows[i]];
    copy_elements(row.indices, out.indices.narrow(0, first, row.indices.numel()));
    copy_elements(row.values, out.values.narrow(0, first, row.indices.numel()));
  }
  return out;
}

}  // namespace

SparseRows spgemm(const SparseRows& a, const SparseRows& b, std::int64_t columns) {
  return visit_index_dtype(a.indices.dtype(), [&]<class I>(std::type_identity<I>) {
    return multiply<I>(a, b, columns);
  });
}

}  // namespace sprat::kernels
