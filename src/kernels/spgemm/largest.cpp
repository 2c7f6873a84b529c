// Method. A row's products are added up in a table of bare sums. No zero is kept, so the table need
// not say which columns were reached: the products are walked again, or if they are many the table
// is, and each sum is taken out and offered to a heap. Each row is written into room for the most
// that it could keep, and the rows are then closed up. If that room would be large, the same pass
// first only counts.
//
// Workspace: that room, and a table and a heap for each worker.
#include "kernels/spgemm/largest.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/element.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/index/tabulate.hpp"
#include "kernels/simd/scalar_lanes.hpp"
#include "kernels/sort/column_sorter.hpp"
#include "kernels/spgemm/schedule.hpp"
#include "platform/compiler.hpp"

namespace sprat::kernels {
namespace {

using gustavson::Schedule;

// The least number that is above the threshold, if there is one.
template <class Number>
std::optional<Number> least_above(const std::optional<Scalar>& threshold) {
  using Limits = std::numeric_limits<Number>;
  const double real = threshold ? scalar_as<double>(*threshold) : 0;
  if constexpr (std::is_integral_v<Number>) {
    if (!threshold || real < -0x1p63) return Limits::min();
    const bool is_whole = threshold->dtype() == DType::int64;
    if (!is_whole && real >= 0x1p63) return std::nullopt;
    const auto whole = is_whole ? scalar_as<Number>(*threshold) : convert<Number>(std::floor(real));
    return whole == Limits::max() ? std::nullopt : std::optional{whole + 1};
  } else {
    if (!threshold) return -Limits::infinity();
    if (real == Limits::infinity()) return std::nullopt;
    if (real < Limits::lowest()) return Limits::lowest();
    const auto rounded = static_cast<Number>(std::min<double>(real, Limits::max()));
    return std::nextafter(rounded, Limits::infinity());
  }
}

// The best of the entries that are offered. Once it is full, they are a heap with the worst on top.
template <class I, class Number>
class Best {
 public:
  struct Entry {
    Number sum;
    I column;
  };

  Best(Entry* room, std::int64_t most, Number least) : floor(least), heap_(room), most_(most) {}

  SPRAT_INLINE bool admits(Number sum) const { return !(sum < floor) & (sum != 0); }

  SPRAT_INLINE void offer(Entry entry) {
    if (size < most_) {
      heap_[size++] = entry;
      if (size < most_) return;
      for (std::int64_t i = size / 2 - 1; i >= 0; --i) sink(i, heap_[i]);
    } else if (precedes(entry, heap_[0])) {
      sink(0, entry);
    }
    floor = heap_[0].sum;
  }

  std::int64_t size = 0;
  Number floor;

 private:
  static bool precedes(Entry x, Entry y) {
    if (x.sum != x.sum || y.sum != y.sum) [[unlikely]]
      return y.sum == y.sum || (x.sum != x.sum && x.column < y.column);
    return (x.sum > y.sum) | ((x.sum == y.sum) & (x.column < y.column));
  }

  SPRAT_INLINE void sink(std::int64_t i, Entry entry) const {
    for (std::int64_t child = 2 * i + 1; child < size; child = 2 * i + 1) {
      child += precedes(heap_[child], heap_[std::min(child + 1, size - 1)]) ? 1 : 0;
      if (!precedes(entry, heap_[child])) break;
      heap_[std::exchange(i, child)] = heap_[child];
    }
    heap_[i] = entry;
  }

  Entry* heap_;
  std::int64_t most_;
};

struct Pass {
  SparseRows a;
  SparseRows b;
  Largest kept;
  std::int64_t* counts;
  std::optional<SparseRows> room;  // none, if the rows are only counted
};

template <class I, class Number>
class Picker {
 public:
  Picker(const Schedule<I>& schedule, const Pass& pass)
      : schedule_(&schedule),
        pass_(&pass),
        a_values_(pass.a.values.data<Number>()),
        b_values_(pass.b.values.data<Number>()),
        least_(least_above<Number>(pass.kept.above).value_or(0)),
        width_(round_up(schedule.columns, kBlock)),
        many_(width_ / 4),
        sums_(width_),
        heap_(pass.kept.count),
        sorter_(schedule.columns) {
    if (!pass.room) return;
    offsets_ = pass.room->offsets.data<std::int64_t>();
    indices_ = pass.room->indices.mutable_data<I>();
    values_ = pass.room->values.mutable_data<Number>();
  }

  void start() const {
    std::fill_n(sums_.data(), width_, Number{0});
    sorter_.start();
  }

  void operator()(std::int64_t r) const {
    const Range row = schedule_->a.row(r);
    add_up(row);
    const std::int64_t count = schedule_->work_of(r) > many_ ? pick_from_table() : pick_from(row);
    pass_->counts[r] = count;
    if (pass_->room) write(count, indices_ + offsets_[r], values_ + offsets_[r]);
  }

 private:
  static constexpr std::int64_t kBlock = 32;
  using Heap = Best<I, Number>;

  void add_up(Range row) const {
    const auto a = schedule_->a;
    const auto b = schedule_->b;
    const Number* values = b_values_;
    Number* sums = sums_.data();
    for (std::int64_t p = row.begin; p < row.end; ++p) {
      schedule_->ahead.all(p, sums, values);
      const Number weight = a_values_[p];
      const Range other = b.row(a.indices[p]);
      for (std::int64_t q = other.begin; q < other.end; ++q) {
        Number& sum = sums[b.indices[q]];
        sum = ScalarLanes<Number>::mul_add(weight, values[q], sum);
      }
    }
  }

  std::int64_t pick_from(Range row) const {
    const auto a = schedule_->a;
    const auto b = schedule_->b;
    Number* sums = sums_.data();
    Heap best{heap_.data(), pass_->kept.count, least_};
    for (std::int64_t p = row.begin; p < row.end; ++p) {
      const Range other = b.row(a.indices[p]);
      for (std::int64_t q = other.begin; q < other.end; ++q) {
        const I column = b.indices[q];
        const Number sum = std::exchange(sums[column], Number{0});
        if (best.admits(sum)) best.offer({sum, column});
      }
    }
    return best.size;
  }

  std::int64_t pick_from_table() const {
    Heap best{heap_.data(), pass_->kept.count, least_};
    for (std::int64_t first = 0; first < width_; first += kBlock) {
      Number* sums = sums_.data() + first;
      unsigned any = 0;  // without an early exit, the loop vectorises
      for (std::int64_t i = 0; i < kBlock; ++i) any |= best.admits(sums[i]) ? 1U : 0U;
      for (std::int64_t i = 0; any != 0 && i < kBlock; ++i) {
        if (best.admits(sums[i])) best.offer({sums[i], static_cast<I>(first + i)});
      }
      std::fill_n(sums, kBlock, Number{0});
    }
    return best.size;
  }

  // The sums wait in the table while their columns are sorted.
  void write(std::int64_t count, I* index, Number* value) const {
    for (std::int64_t k = 0; k < count; ++k) {
      sorter_.found()[k] = heap_[k].column;
      sums_[heap_[k].column] = heap_[k].sum;
    }
    sorter_.sort(count, index);
    for (std::int64_t k = 0; k < count; ++k) value[k] = std::exchange(sums_[index[k]], Number{0});
  }

  const Schedule<I>* schedule_;
  const Pass* pass_;
  const Number* a_values_;
  const Number* b_values_;
  const std::int64_t* offsets_ = nullptr;
  I* indices_ = nullptr;
  Number* values_ = nullptr;
  Number least_;
  std::int64_t width_;
  std::int64_t many_;  // products, in a row that is read off the table
  Scratch<Number> sums_;
  Scratch<typename Heap::Entry> heap_;
  ColumnSorter<I> sorter_;
};

// Unset rows, with as many entries as `counts` gives after its leading 0.
SparseRows rows_for(const Array& counts, const SparseRows& like) {
  const Array offsets = counts.copy();
  auto* offset = offsets.mutable_data<std::int64_t>();
  prefix_sums(offset, offsets.numel());
  const std::int64_t entries = offset[offsets.numel() - 1];
  const DType index = like.indices.dtype();
  expect_memory(saturating_product(entries, size_of(index) + size_of(like.values.dtype())));
  return {offsets, Array::empty({entries}, index), Array::empty({entries}, like.values.dtype())};
}

template <class I, class Number>
SparseRows closed_up(const SparseRows& room, const Array& counts) {
  const auto* count = counts.data<std::int64_t>() + 1;
  const std::int64_t rows = counts.numel() - 1;
  if (std::reduce(count, count + rows) == room.indices.numel()) return room;
  SparseRows out = rows_for(counts, room);
  const auto move = [&, from = Indices{room.offsets}, to = Indices{out.offsets}](const auto* source,
                                                                                 auto* target) {
    parallel_ranges(rows, kLightGrain / 16, [&](Range range) {
      for (std::int64_t r = range.begin; r < range.end; ++r)
        std::copy_n(source + from[r], count[r], target + to[r]);
    });
  };
  move(room.indices.data<I>(), out.indices.mutable_data<I>());
  move(room.values.data<Number>(), out.values.mutable_data<Number>());
  return out;
}

template <class I, class Number>
SparseRows pick(const SparseRows& a, const SparseRows& b, std::int64_t columns, Largest kept) {
  const Schedule<I> schedule{a, b, columns, gustavson::LongRows::included};
  kept.count = least_above<Number>(kept.above) ? std::min(kept.count, columns) : 0;
  const Array counts = tabulate(schedule.rows + 1, DType::int64, [&](std::int64_t r) {
    return r == 0 ? 0 : std::min(schedule.work_of(r - 1) - 1, kept.count);
  });
  Pass pass{a, b, kept, counts.mutable_data<std::int64_t>() + 1, std::nullopt};
  const std::int64_t most =
      std::accumulate(pass.counts, pass.counts + schedule.rows, std::int64_t{0}, saturating_sum);
  if (most == 0) return rows_for(counts, a);
  if (exceeds(most - a.indices.numel() - b.indices.numel(), "spare_entries"))
    schedule.template run<Picker<I, Number>>(pass);
  const SparseRows room = rows_for(counts, a);
  pass.room = room;
  schedule.template run<Picker<I, Number>>(pass);
  return closed_up<I, Number>(room, counts);
}

}  // namespace

SparseRows spgemm_largest(const SparseRows& a, const SparseRows& b, std::int64_t columns,
                          const Largest& kept) {
  return visit_index_dtype(a.indices.dtype(), [&]<class I>(std::type_identity<I>) {
    if (a.values.dtype() == DType::float32) return pick<I, float>(a, b, columns, kept);
    if (a.values.dtype() == DType::float64) return pick<I, double>(a, b, columns, kept);
    return pick<I, std::int64_t>(a, b, columns, kept);
  });
}

}  // namespace sprat::kernels
