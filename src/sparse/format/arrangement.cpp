// Elements are sorted as the pairs (line, index) where a table of the lines pays, and otherwise by
// the compact sort, whose cost is the same however large the shape.
#include "sparse/format/arrangement.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/element.hpp"
#include "dense/rows.hpp"
#include "kernels/index/positions.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/spmm/spmm.hpp"
#include "sparse/format/match.hpp"

namespace sprat {
namespace {

using kernels::Indices;

// Elements, with their dimensions in the order by which they are to be sorted.
struct Unsorted {
  Coordinates coordinates;
  Dims sizes;
  std::int64_t count;
  bool compress;
  DType index_dtype;

  int last() const { return sizes.size() - 1; }
  Dims line_shape() const { return sizes.first(last()); }
  DType dtype_for(std::int64_t entries) const {
    return compress ? std::max(index_dtype, index_dtype_for(entries)) : index_dtype;
  }
};

Unsorted in_sorting_order(const Coordinates& coordinates, std::int64_t count,
                          const Geometry& target, DType index_dtype) {
  // Sorting by columns first is sorting the transpose.
  Unsorted elements{coordinates, target.shape, count, target.compressed(), index_dtype};
  const int last = elements.last();
  if (target.axis() == 1) {
    std::swap(elements.coordinates[last - 1], elements.coordinates[last]);
    std::swap(elements.sizes[last - 1], elements.sizes[last]);
  }
  for (int d = elements.compress ? last : 0; d <= last; ++d) {
    const DType needed =
        std::min(elements.coordinates[d].dtype(), index_dtype_for(elements.sizes[d] - 1));
    elements.index_dtype = std::max(elements.index_dtype, needed);
  }
  return elements;
}

// Notes in `result` that the sorted elements fall into `runs`, each at one position.
void note_runs(Arrangement& result, kernels::Grouped runs, std::int64_t count) {
  const std::int64_t entries = runs.offsets.numel() - 1;
  result.firsts = runs.order;
  if (entries == count) return;
  const Array starts = runs.offsets.narrow(0, 0, entries);
  result.firsts = runs.order ? take(*runs.order, starts) : starts;
  result.duplicates = std::move(runs);
}

Arrangement arrange_compactly(const Unsorted& elements) {
  Arrangement result;
  note_runs(result, group_by_position(elements.coordinates, elements.count, elements.sizes),
            elements.count);
  const std::int64_t entries = result.firsts ? result.firsts->numel() : elements.count;
  const Coordinates sorted =
      result.firsts ? elements.coordinates.take(*result.firsts) : elements.coordinates;
  const DType dtype = elements.dtype_for(entries);
  if (!elements.compress) {
    result.indices = sorted.stacked(entries, dtype);
    return result;
  }
  result.indices = sorted[elements.last()].astype(dtype);
  result.indptr = Array::empty({saturating_sum(volume(elements.line_shape()), 1)}, dtype);
  kernels::keys_to_offsets(linearize(sorted.first(elements.last()), entries, elements.line_shape()),
                           result.indptr);
  return result;
}

// The start of each run of equal pairs, and then their count. Nothing if no two are equal.
std::optional<Array> runs_of(const kernels::SortedPairs& pairs) {
  const std::int64_t count = pairs.minors.numel();
  const Scratch<bool> marks{count + 1};
  bool* const is_first = marks.data();
  Indices{pairs.minors}.visit([&](const auto* index) {
    parallel_ranges(std::max<std::int64_t>(count - 1, 0), 4 * kLightGrain, [=](Range range) {
      std::transform(index + range.begin, index + range.end, index + range.begin + 1,
                     is_first + range.begin + 1, std::not_equal_to{});
    });
  });
  const Indices offsets = pairs.by_major.offsets;
  is_first[count] = true;
  parallel_ranges(offsets.size() - 1, kLightGrain, [=](Range lines) {
    for (std::int64_t line = lines.begin; line < lines.end; ++line)
      if (offsets[line] < offsets[line + 1]) is_first[offsets[line]] = true;
  });
  if (!parallel_find(count, [=](std::int64_t p) { return !is_first[p]; })) return std::nullopt;
  return kernels::positions_where(count + 1, [=](std::int64_t p) { return is_first[p]; });
}

Arrangement arrange_as_pairs(const Unsorted& elements, Order order,
                             const std::optional<Array>& tags = {}) {
  const int last = elements.last();
  const Dims line_shape = elements.line_shape();
  const Array lines = linearize(elements.coordinates.first(last), elements.count, line_shape);
  const kernels::SortedPairs pairs =
      kernels::sort_pairs({.major = {lines, volume(line_shape)},
                           .minor = {elements.coordinates[last], elements.sizes[last]},
                           .minors_rise = order == Order::canonical,
                           .dtype = elements.index_dtype,
                           .tags = tags});

  Arrangement result{pairs.by_major.offsets, pairs.minors, pairs.by_major.order};
  if (const auto runs = order == Order::any ? runs_of(pairs) : std::nullopt) {
    note_runs(result, {*runs, pairs.by_major.order}, elements.count);
    result.indptr = kernels::count_below(*runs, result.indptr, result.indptr.dtype());
    result.indices = take(result.indices, runs->narrow(0, 0, runs->numel() - 1));
  }

  const std::int64_t entries = result.entries();
  const DType dtype = elements.dtype_for(entries);
  if (elements.compress) {
    result.indptr = result.indptr.astype(dtype);
    result.indices = result.indices.astype(dtype);
    return result;
  }
  const Array sorted_lines = keys_of(std::exchange(result.indptr, {}));
  result.indices =
      (delinearize(sorted_lines, line_shape) + Coordinates{result.indices}).stacked(entries, dtype);
  return result;
}

// The same bytes, as another dtype of that size.
Array reinterpreted(const Array& array, DType dtype) {
  return Array::view(array.data(), dtype, array.shape(), array.strides(), array.writable(),
                     array.owner());
}

}  // namespace

Array Arrangement::values_from(const Array& elements, Reduce reduce) const {
  if (!duplicates) return firsts ? take(elements, *firsts) : elements.copy();

  Array values = Array::empty(elements.shape().with(0, entries()), elements.dtype());
  const Folded x{elements, 0};
  kernels::spmm({.dtype = elements.dtype(),
                 .reduce = reduce,
                 .groups = entries(),
                 .width = x.width(),
                 .offsets = duplicates->offsets,
                 .sources = duplicates->order,
                 .x = x.rows(),
                 .x_rows = x.size(),
                 .out = Folded{values, 0}.mutable_rows()});
  return values;
}

Array Arrangement::entry_of_elements() const {
  Array in_order = duplicates ? keys_of(duplicates->offsets) : arange(entries());
  const std::optional<Array>& order = duplicates ? duplicates->order : firsts;
  if (!order) return in_order;
  Array entry_of = Array::empty(in_order.shape(), in_order.dtype());
  put(entry_of, *order, in_order);
  return entry_of;
}

Arrangement arrange(const Coordinates& coordinates, std::int64_t count, const Geometry& target,
                    DType index_dtype, Order order) {
  const Unsorted elements = in_sorting_order(coordinates, count, target, index_dtype);
  const int last = elements.last();
  const bool as_pairs =
      last >= 1 && (elements.compress || kernels::table_pays(volume(elements.line_shape()), count));
  return as_pairs ? arrange_as_pairs(elements, order) : arrange_compactly(elements);
}

bool can_carry(const Array& values) {
  const bool index_sized = size_of(values.dtype()) == 4 || size_of(values.dtype()) == 8;
  return values.ndim() == 1 && index_sized && kind_of(values.dtype()) != Kind::complex;
}

Carried arrange_carrying(const Coordinates& coordinates, const Array& values,
                         const Geometry& target, DType index_dtype) {
  const Array tags = reinterpreted(values.contiguous(),
                                   size_of(values.dtype()) == 4 ? DType::int32 : DType::int64);
  const Arrangement sorted = arrange_as_pairs(
      in_sorting_order(coordinates, values.numel(), target, index_dtype), Order::canonical, tags);
  return {sorted.indptr, sorted.indices,
          sorted.firsts ? reinterpreted(*sorted.firsts, values.dtype()) : values.copy()};
}

}  // namespace sprat
