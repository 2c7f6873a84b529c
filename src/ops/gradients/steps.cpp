#include "ops/gradients/steps.hpp"

#include "core/element.hpp"
#include "graph/reduce_by_group.hpp"
#include "kernels/map/unary.hpp"
#include "ops/elementwise/combine.hpp"

namespace sprat {

DType gradient_dtype(const Call& call, DType dtype) {
  if (kind_of(dtype) < Kind::floating) call.fail<DTypeError>(dtype, " values have no gradient");
  return dtype;
}

Array conjugated(const Array& x) {
  if (kind_of(x.dtype()) != Kind::complex) return x;
  Array result = x.copy();
  kernels::map_unary(Unary::conj, result, result);
  return result;
}

Array times(const Array& x, const Array& y) {
  return combine({kernels::Binary::mul, x.dtype()}, x, y.expand(x.shape()));
}

Array divided(const Array& x, const Array& y) {
  return combine({kernels::Binary::div, x.dtype()}, x, y.expand(x.shape()));
}

Array sum_to(Array x, const Dims& shape) {
  const Dims padded = Dims::filled(x.ndim() - shape.size(), 1) + shape;
  for (int d = 0; d < x.ndim(); ++d) {
    if (x.size(d) == padded[d]) continue;
    const Grouping whole{Array::of<std::int64_t>({0, x.size(d)})};
    x = reduce_by_group({.groups = whole, .reduce = Reduce::sum, .src = x, .dim = d});
  }
  return x.reshape(shape);
}

Array checked_arg(const Call& call, const Array& arg, const Dims& shape, std::int64_t entries) {
  if (arg.shape() != shape)
    call.fail("arg has shape ", arg.shape(), ", but the result has shape ", shape);
  const CheckedIndex checked{call, "arg", arg.reshape({arg.numel()}), entries + 1};
  return checked.values.astype(index_dtype_for(entries)).reshape(shape);
}

}  // namespace sprat
