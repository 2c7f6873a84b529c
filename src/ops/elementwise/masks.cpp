// One tensor, read at the pattern of another.
#include <cmath>

#include "core/element.hpp"
#include "ops/elementwise/combine.hpp"
#include "sparse/format/output.hpp"
#include "sparse/select/lookup.hpp"
#include "sprat/elementwise.hpp"

namespace sprat {
namespace {

using kernels::Binary;

// `x`, with zeros where `y` is at most `threshold`.
Array gated(const Array& x, const Array& y, Scalar threshold) {
  return combine({.op = Binary::gate, .dtype = x.dtype(), .second_factor = threshold}, x,
                 y.astype(x.dtype()));
}

}  // namespace

SparseTensor sparse_mask(const Array& x, const SparseTensor& mask,
                         const SparseOutOptions& options) {
  const Call call{"sparse_mask"};
  call.expect_broadcasts("x", x.shape(), "mask", mask.shape());
  return deliver(call, mask.with_values(values_on(x, mask)), options.out);
}

SparseTensor sparse_mask(const SparseTensor& x, const SparseTensor& mask,
                         const SparseOutOptions& options) {
  const Call call{"sparse_mask"};
  call.expect_broadcasts("x", x.shape(), "mask", mask.shape());
  return deliver(call, mask.with_values(values_on(x, mask)), options.out);
}

SparseTensor mask_projection(const SparseTensor& a, const SparseTensor& mask,
                             const MaskProjectionOptions& options) {
  const Call call{"mask_projection"};
  call.expect_broadcasts("mask", mask.shape(), "a", a.shape());
  const DType dtype = options.accumulate_matches ? DType::int64 : DType::boolean;
  const Array matches =
      values_on(mask.with_values(Array::full({}, 1, dtype).expand(mask.values().shape())), a);
  Array values = gated(a.values(), matches.astype(DType::boolean), 0);
  if (options.accumulate_matches) {
    const DType wide = wide_dtype(a.dtype());
    values =
        combine({Binary::mul, wide}, values.astype(wide), matches.astype(wide)).astype(a.dtype());
  }
  return deliver(call, a.with_values(values), options.out);
}

SparseTensor threshold_backward(const SparseTensor& grad, const SparseTensor& a, Scalar threshold,
                                const SparseOutOptions& options) {
  const Call call{"threshold_backward"};
  if (grad.shape() != a.shape()) {
    call.fail("grad has shape ", grad.shape(), ", but a has shape ", a.shape());
  }
  const DType dtype = promote(grad.dtype(), a.dtype());
  for (const DType given : {dtype, threshold.dtype()}) expect_ordered(call, given);
  if (kind_of(dtype) < Kind::floating && kind_of(threshold.dtype()) == Kind::floating) {
    const auto bound = scalar_as<double>(threshold);
    threshold = std::isnan(bound) ? -HUGE_VAL : std::floor(bound);
  }
  const SparseTensor cast = grad.astype(dtype);
  return deliver(call, cast.with_values(gated(cast.values(), values_on(a, cast), threshold)),
                 options.out);
}

}  // namespace sprat
