#include "dense/rows.hpp"

#include <utility>

#include "core/shape.hpp"
#include "kernels/move.hpp"

namespace sprat {
namespace {

Dims folded_shape(const Dims& shape, int dim) {
  return {volume(shape.first(dim)), shape[dim], volume(shape.after(dim + 1))};
}

Folded view_or_copy(const Array& array, int dim) {
  if (std::optional<Folded> view = Folded::try_view(array, dim)) return *std::move(view);
  return Folded{array.copy(), dim};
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

Array take(const Array& array, const Array& rows) {
  Array result = Array::empty(array.shape().with(0, rows.numel()), array.dtype());
  const Folded from{array, 0};
  kernels::take_rows(from.rows(), rows, Folded{result, 0}.mutable_rows(), from.row_bytes());
  return result;
}

}  // namespace sprat
