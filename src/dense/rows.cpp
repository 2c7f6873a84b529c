#include "dense/rows.hpp"

#include <utility>

#include "core/shape.hpp"
#include "kernels/index/move_elements.hpp"
#include "kernels/index/move_rows.hpp"
#include "kernels/index/move_runs.hpp"
#include "kernels/spmm/spmm.hpp"

namespace sprat {
namespace {

Dims folded_shape(const Dims& shape, int dim) {
  return {volume(shape.first(dim)), shape[dim], volume(shape.after(dim + 1))};
}

Folded view_or_copy(const Array& array, int dim) {
  if (std::optional<Folded> view = Folded::try_view(array, dim)) return *std::move(view);
  // Rows that are all one row, as from a scalar, stay that way.
  const bool repeats = array.shape()[dim] > 1 && array.strides()[dim] == 0;
  return Folded{(repeats ? array.narrow(dim, 0, 1) : array).copy().expand(array.shape()), dim};
}

}  // namespace

std::optional<Folded> Folded::try_view(const Array& array, int dim) {
  std::optional<Array> folded = array.try_reshape(folded_shape(array.shape(), dim));
  if (!folded || (folded->shape()[2] > 1 && folded->strides()[2] != 1)) return std::nullopt;
  return Folded{*std::move(folded)};
}

Folded::Folded(const Array& array, int dim) : Folded(view_or_copy(array, dim)) {}

kernels::ConstRows Folded::rows() const noexcept {
  const std::int64_t bytes = size_of(array_.dtype());
  return {static_cast<const std::byte*>(array_.data()), array_.strides()[0] * bytes,
          array_.strides()[1] * bytes};
}

kernels::Rows Folded::mutable_rows() const {
  const kernels::ConstRows same = rows();
  return {static_cast<std::byte*>(array_.mutable_data()), same.slab_stride, same.row_stride};
}

// Whole rows where the strides allow: a copy of `array` to make them could dwarf the result.
void take_into(const Array& array, int dim, kernels::Indices index, const Array& out) {
  const std::optional<Folded> from = Folded::try_view(array, dim);
  const std::optional<Folded> to = Folded::try_view(out, dim);
  if (!from || !to) {
    kernels::gather_elements(array, dim, kernels::StridedIndex::along(index, out.shape(), dim),
                             out);
    return;
  }
  kernels::move_rows({.slabs = from->slabs(),
                      .count = index.size(),
                      .row_bytes = from->row_bytes(),
                      .from = from->rows(),
                      .from_rows = index,
                      .from_count = std::min(index.size(), array.size(dim)),
                      .to = to->mutable_rows()});
}

Array take(const Array& array, kernels::Indices rows) {
  Array result = Array::empty(array.shape().with(0, rows.size()), array.dtype());
  take_into(array, 0, rows, result);
  return result;
}

void take_or_zero_into(const Array& array, int dim, kernels::Indices index, const Array& out) {
  if (out.numel() == 0) return;
  const Folded from{array, dim};
  const Array zeros = Array::zeros({from.width()}, array.dtype());
  kernels::move_rows({.slabs = from.slabs(),
                      .count = index.size(),
                      .row_bytes = from.row_bytes(),
                      .from = from.rows(),
                      .from_rows = index,
                      .to = Folded{out, dim}.mutable_rows(),
                      .absent = static_cast<const std::byte*>(zeros.data())});
}

Array take_or_zero(const Array& array, kernels::Indices rows) {
  Array result = Array::empty(array.shape().with(0, rows.size()), array.dtype());
  take_or_zero_into(array, 0, rows, result);
  return result;
}

Array reduce_rows(const Array& array, const kernels::Grouped& groups, Reduce reduce) {
  const std::int64_t count = groups.offsets.numel() - 1;
  Array result = Array::empty(array.shape().with(0, count), array.dtype());
  const Folded x{array, 0};
  kernels::spmm({.dtype = array.dtype(),
                 .reduce = reduce,
                 .groups = count,
                 .width = x.width(),
                 .offsets = groups.offsets,
                 .sources = groups.order,
                 .x = x.rows(),
                 .x_rows = x.size(),
                 .out = Folded{result, 0}.mutable_rows()});
  return result;
}

Array take_runs(const Array& array, kernels::Indices starts, kernels::Indices offsets) {
  Array result = Array::empty(array.shape().with(0, offsets[starts.size()]), array.dtype());
  if (result.numel() == 0) return result;
  const Folded from{array, 0};
  kernels::move_runs({offsets, starts, from.row_bytes(), from.rows(), from.size(),
                      static_cast<std::byte*>(result.mutable_data())});
  return result;
}

void put(const Array& array, kernels::Indices rows, const Array& values) {
  const Folded from{values, 0};
  kernels::move_rows({.count = rows.size(),
                      .row_bytes = from.row_bytes(),
                      .from = from.rows(),
                      .to = Folded{array, 0}.mutable_rows(),
                      .to_rows = rows});
}

Array concatenate(std::span<const Array> parts, int dim, DType dtype) {
  std::int64_t size = 0;
  for (const Array& part : parts) size = saturating_sum(size, part.size(dim));
  Array joined = Array::empty(parts.front().shape().with(dim, size), dtype);
  std::int64_t first = 0;
  for (const Array& part : parts) {
    kernels::copy_elements(part, joined.narrow(dim, first, part.size(dim)));
    first += part.size(dim);
  }
  return joined;
}

}  // namespace sprat
