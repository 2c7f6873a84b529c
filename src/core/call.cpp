#include "core/call.hpp"

#include <algorithm>

namespace sprat {

int Call::dimension(int dim, int ndim) const {
  if (dim < -ndim || dim >= ndim) {
    fail<std::out_of_range>("dim ", dim, " is out of range for ", ndim, "-d input");
  }
  return dim < 0 ? dim + ndim : dim;
}

std::int64_t Call::position(std::int64_t position, const Dims& shape, int dim) const {
  if (position < -shape[dim] || position >= shape[dim]) {
    fail<std::out_of_range>("position ", position, " is out of range for dimension ", dim,
                            " of size ", shape[dim]);
  }
  return position < 0 ? position + shape[dim] : position;
}

void Call::expect_ndim(std::string_view argument, const Array& array, int ndim) const {
  if (array.ndim() != ndim) {
    fail(argument, " must be ", ndim, "-d, but has shape ", array.shape());
  }
}

void Call::expect_size(std::string_view argument, const Array& array, int dim, std::int64_t size,
                       std::string_view of_what) const {
  if (array.shape()[dim] != size) {
    fail(argument, " has shape ", array.shape(), ", but its dimension ", dim, " must match the ",
         size, " ", of_what);
  }
}

void Call::expect_shape(const Dims& shape) const {
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
    fail("shape ", shape, " has a negative size");
  }
}

void Call::expect_reducible(Reduce reduce, DType dtype, bool with_arg) const {
  const bool compares = reduce == Reduce::max || reduce == Reduce::min;
  if (with_arg && !compares) fail("only max and min have an arg, but reduce is ", reduce);
  if (is_statistic(reduce)) fail("only aggregate can reduce by ", reduce);
  if ((compares && kind_of(dtype) == Kind::complex) ||
      (reduce == Reduce::mean && dtype == DType::boolean)) {
    fail<DTypeError>(reduce, " has no meaning for ", dtype, " values");
  }
}

void Call::expect_floating(std::string_view what, DType dtype) const {
  if (kind_of(dtype) != Kind::floating) {
    fail<DTypeError>(what, " needs floating-point values, not ", dtype);
  }
}

Dims Call::broadcast(const Dims& a, const Dims& b) const {
  const int ndim = std::max(a.size(), b.size());
  Dims shape = Dims::filled(ndim - a.size(), 1) + a;
  for (int d = 0; d < b.size(); ++d) {
    std::int64_t& size = shape[ndim - b.size() + d];
    if (size == 1) size = b[d];
    if (size != b[d] && b[d] != 1) fail("shapes ", a, " and ", b, " do not broadcast");
  }
  return shape;
}

void Call::expect_broadcasts(std::string_view argument, const Dims& shape, std::string_view what,
                             const Dims& target) const {
  const int added = target.size() - shape.size();
  bool fits = added >= 0;
  for (int d = 0; fits && d < shape.size(); ++d)
    fits = shape[d] == 1 || shape[d] == target[added + d];
  if (!fits) {
    fail(argument, " has shape ", shape, ", which does not broadcast to ", target, ", that of ",
         what);
  }
}

}  // namespace sprat
