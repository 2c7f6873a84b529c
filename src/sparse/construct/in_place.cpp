// The members that change a tensor. Each builds its result first, so an error changes nothing.
#include <algorithm>
#include <optional>

#include "core/call.hpp"
#include "dense/output.hpp"
#include "kernels/map/random.hpp"
#include "sparse/construct/make.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/output.hpp"
#include "sparse/select/slice.hpp"
#include "sprat/construct.hpp"
#include "sprat/selection.hpp"

namespace sprat {
namespace {

SparseTensor grown(const SparseTensor& tensor, int dim, std::int64_t size) {
  const Geometry& geometry = geometry_of(tensor);
  const Dims rest = tensor.shape().with(dim, size - tensor.size(dim));
  return cat(
      {tensor, without_entries(geometry.fitted(rest.first(geometry.ndim())),
                               rest.after(geometry.ndim()), tensor.dtype(), tensor.index_dtype())},
      dim);
}

}  // namespace

SparseTensor& SparseTensor::copy_(const SparseTensor& other) {
  const Call call{"copy_"};
  if (other.shape() != shape_ || geometry_of(other) != geometry_of(*this)) {
    call.fail("the source is ", form_of(other), ", but this tensor is ", form_of(*this));
  }
  const SparseTensor cast = other.astype(dtype());
  if (!pattern_->is(cast.pattern())) return *this = cast.copy();
  expect_writable(call, "values", values_);
  values_.assign(cast.values());
  return *this;
}

SparseTensor& SparseTensor::resize_(const Dims& shape) {
  const Call call{"resize_"};
  call.expect_shape(shape);
  if (shape.size() != ndim()) call.fail("shape ", shape, " must have the rank of ", shape_);
  Geometry::checked(call, layout(), shape.first(ndim() - dense_dim()), blocksize());
  if (shape == shape_) return *this;

  SparseTensor resized = *this;
  for (int d = 0; d < ndim(); ++d) resized = slice(resized, d, {0, std::min(shape[d], shape_[d])});
  for (int d = 0; d < ndim(); ++d) {
    if (shape[d] > shape_[d]) resized = grown(resized, d, shape[d]);
  }
  return *this = detached(resized, *this);
}

SparseTensor& SparseTensor::fill_(Scalar value) {
  const Call call{"fill_"};
  const std::optional<Array> number = faithful_cast(Array::full({}, value, value.dtype()), dtype());
  if (!number) call.fail(dtype(), " cannot hold the value");
  expect_writable(call, "values", values_);
  const SparseTensor filled = without_duplicates(*this);
  filled.values().assign(*number);
  return *this = filled;
}

SparseTensor& SparseTensor::normal_(double mean, double std, std::uint64_t seed) {
  const Call call{"normal_"};
  if (kind_of(dtype()) < Kind::floating) {
    call.fail<DTypeError>("needs floating-point or complex values, not ", dtype());
  }
  if (!(std >= 0)) call.fail("std must not be negative, but is ", std::to_string(std));
  expect_writable(call, "values", values_);
  const SparseTensor filled = without_duplicates(*this);
  const Array drawn = filled.values().contiguous();
  kernels::fill_normal(drawn, mean, std, seed);
  if (!filled.values().is_contiguous()) filled.values().assign(drawn);
  return *this = filled;
}

SparseTensor& SparseTensor::zero_() { return *this = zeros_like(*this); }

}  // namespace sprat
