// Method. This is Gustavson's. The rows are cut into shares of equal work, which is their number of
// products. One pass counts each row's distinct columns, so that the result is allocated exactly,
// and a second adds the products up in a table with a slot for every column. A row's columns are
// then put in order, unless they lie so close that they are read off the table, as a band's do. A
// row that would keep the other threads waiting goes to long_row.hpp.
//
// Workspace: two offsets for each row, and a table for each worker. There are no more workers than
// have a product for every second slot of theirs.
#include "kernels/spgemm/spgemm.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "kernels/index/move_elements.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/simd/scalar_lanes.hpp"
#include "kernels/sort/column_sorter.hpp"
#include "kernels/spgemm/long_row.hpp"
#include "kernels/spgemm/schedule.hpp"

namespace sprat::kernels {
namespace {

using gustavson::LookAhead;
using gustavson::Schedule;
using gustavson::Structure;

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
    const bool is_copy = row.size() == 1 && b_.is_canonical;
    counts_[r] = is_copy ? b_.row(a_.indices[row.begin]).size() : count(row, static_cast<I>(r));
  }

 private:
  // Not inlined, like `add_up`: inside the loop over rows, its values spill from the registers.
  SPRAT_NOINLINE std::int64_t count(Range row, I r) const {
    I* const seen_in = seen_in_.data();
    const I* const columns = b_.indices;
    std::int64_t count = 0;
    for (std::int64_t p = row.begin; p < row.end && count < columns_; ++p) {
      ahead_.all(p, seen_in);
      const Range other = b_.row(a_.indices[p]);
      SPRAT_UNROLL_BY(4)
      for (std::int64_t q = other.begin; q < other.end; ++q) {
        I& seen = seen_in[columns[q]];
        count += seen != r ? 1 : 0;
        seen = r;
      }
    }
    return count;
  }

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
      : schedule_(schedule),
        a_values_(a.values.data<Number>()),
        b_values_(b.values.data<Number>()),
        offsets_(out.offsets.data<std::int64_t>()),
        indices_(out.indices.mutable_data<I>()),
        values_(out.values.mutable_data<Number>()),
        slots_(schedule.columns),
        sorter_(schedule.columns) {}

  void start() const {
    std::fill_n(slots_.data(), schedule_.columns, Slot{Number{0}, -1});
    sorter_.start();
  }

  void operator()(std::int64_t r) const {
    const Range row = schedule_.a.row(r);
    const std::int64_t count = offsets_[r + 1] - offsets_[r];
    I* index = indices_ + offsets_[r];
    Number* value = values_ + offsets_[r];
    if (row.size() == 1 && schedule_.b.is_canonical) {
      const std::int64_t first = schedule_.b.offsets[schedule_.a.indices[row.begin]];
      std::copy_n(schedule_.b.indices + first, count, index);
      std::transform(b_values_ + first, b_values_ + first + count, value,
                     [weight = a_values_[row.begin]](Number x) { return L::mul(weight, x); });
      return;
    }
    Slot* slots = slots_.data();
    const Range span = span_of(r, count);
    if (span.size() > kMostSlotsRead * count) {
      add_up<true>(row, static_cast<I>(r));
      sorter_.sort(count, index);
    } else {
      add_up<false>(row, static_cast<I>(r));
      for (std::int64_t column = span.begin, k = 0; k < count; ++column) {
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

  static constexpr std::int64_t kMostSlotsRead = 4;  // for each entry
  static constexpr std::int64_t kFewProducts = 4;    // likewise

  // Columns outside which row `r` has no entry. Few products mean scattered columns, so then the
  // search is not repaid.
  Range span_of(std::int64_t r, std::int64_t count) const {
    if (!schedule_.b.is_canonical || schedule_.work_of(r) <= kFewProducts * count)
      return {0, schedule_.columns};
    Range span{schedule_.columns, 0};
    for (std::int64_t p = schedule_.a.offsets[r]; p < schedule_.a.offsets[r + 1]; ++p) {
      const Range other = schedule_.b.row(schedule_.a.indices[p]);
      if (other.size() == 0) continue;
      span = {std::min<std::int64_t>(span.begin, schedule_.b.indices[other.begin]),
              std::max(span.end, std::int64_t{schedule_.b.indices[other.end - 1]} + 1)};
    }
    return span;
  }

  template <bool kListsColumns>
  SPRAT_NOINLINE void add_up(Range row, I r) const {
    Slot* slots = slots_.data();
    I* found = sorter_.found();
    const Structure<I> a = schedule_.a;
    const Structure<I> b = schedule_.b;
    const LookAhead<I> ahead = schedule_.ahead;
    const Number* values = b_values_;
    for (std::int64_t p = row.begin; p < row.end; ++p) {
      ahead.all(p, slots, values);
      const Number weight = a_values_[p];
      const Range other = b.row(a.indices[p]);
      SPRAT_UNROLL_BY(4)
      for (std::int64_t q = other.begin; q < other.end; ++q) {
        const I column = b.indices[q];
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

  const Schedule<I>& schedule_;
  const Number* a_values_;
  const Number* b_values_;
  const std::int64_t* offsets_;
  I* indices_;
  Number* values_;
  Scratch<Slot> slots_;
  ColumnSorter<I> sorter_;
};

template <class I>
SparseRows multiply(const SparseRows& a, const SparseRows& b, std::int64_t columns) {
  const Schedule<I> schedule{a, b, columns, gustavson::LongRows::set_aside};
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
  prefix_sums(offset, schedule.rows + 1);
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
