// Elements are sorted as the pairs (line, index) where a table of the lines pays, and otherwise by
// the compact sort, whose cost is the same however large the shape.
#include "sparse/format/arrangement.hpp"

#include <algorithm>
#include <utility>

#include "core/element.hpp"
#include "dense/rows.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/sort/unique_pairs.hpp"
#include "sparse/format/match.hpp"

namespace sprat {
namespace {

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

// Makes one entry of the elements at each position.
void join_duplicates(Arrangement& sorted) {
  const std::int64_t count = sorted.entries();
  const DType dtype = std::max(sorted.indptr.dtype(), sorted.indices.dtype());
  const auto unique =
      kernels::unique_pairs(sorted.indptr.astype(dtype), sorted.indices.astype(dtype));
  if (!unique) return;
  sorted.indptr = unique->offsets;
  sorted.indices = unique->indices;
  note_runs(sorted, {unique->runs.astype(index_dtype_for(count)), sorted.firsts}, count);
}

Arrangement arrange_as_pairs(const Unsorted& elements, Order order,
                             const std::optional<Array>& tags = {}) {
  const int last = elements.last();
  const Dims line_shape = elements.line_shape();
  const Array lines = linearize(elements.coordinates.first(last), elements.count, line_shape);
  kernels::SortedPairs pairs =
      kernels::sort_pairs({.major = {lines, volume(line_shape)},
                           .minor = {elements.coordinates[last], elements.sizes[last]},
                           .minors_rise = order == Order::canonical,
                           .dtype = elements.index_dtype,
                           .tags = tags});

  Arrangement result{pairs.by_major.offsets, std::move(pairs.minors), pairs.by_major.order};
  if (order == Order::any) join_duplicates(result);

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
  return reduce_rows(elements, *duplicates, reduce);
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
