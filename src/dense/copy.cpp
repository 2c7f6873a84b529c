// The parts of `Array` that move elements.
#include <utility>

#include "core/element.hpp"
#include "dense/output.hpp"
#include "dense/overlap.hpp"
#include "kernels/index/move_elements.hpp"
#include "sprat/array.hpp"

namespace sprat {

Array Array::full(Dims shape, Scalar value, DType dtype) {
  Array array = empty(std::move(shape), dtype);
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    const T element = scalar_as<T>(value);
    kernels::copy_elements(view(&element, {}).expand(array.shape()), array);
  });
  return array;
}

Array Array::copy(std::optional<DType> dtype) const {
  Array result = empty(shape_, dtype.value_or(dtype_));
  kernels::copy_elements(*this, result);
  return result;
}

Array Array::reshape(const Dims& shape) const {
  if (std::optional<Array> same = try_reshape(shape)) return *std::move(same);
  return copy().reshape(shape);
}

Array Array::contiguous() const { return is_contiguous() ? *this : copy(); }

Array Array::astype(DType dtype) const { return dtype == dtype_ ? *this : copy(dtype); }

void Array::assign(const Array& source) const {
  expect_writable(Call{"assign"}, "the array", *this);
  kernels::copy_elements((may_overlap(source, *this) ? source.copy() : source).expand(shape_),
                         *this);
}

}  // namespace sprat
