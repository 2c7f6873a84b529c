#include "dense/cast.hpp"

#include <cmath>
#include <complex>

#include "core/element.hpp"
#include "core/parallel.hpp"

namespace sprat {

Array without_repeats(const Array& array, int kept) {
  Array part = array;
  for (int d = 0; d < array.ndim(); ++d) {
    if (d != kept && array.strides()[d] == 0 && array.size(d) > 1) part = part.narrow(d, 0, 1);
  }
  return part;
}

Array cast_operand(const Array& array, DType dtype) {
  if (array.dtype() == dtype) return array;
  return without_repeats(array).astype(dtype).expand(array.shape());
}

std::optional<Array> faithful_cast(const Array& array, DType dtype) {
  Array cast = array.astype(dtype);
  if (dtype == array.dtype()) return cast;

  using Complex = std::complex<double>;
  const Array before = array.copy(DType::complex128);
  const Array after = cast.copy(DType::complex128);
  const Kind kind = kind_of(dtype);
  const auto changed = [kind, was = before.data<Complex>(),
                        is = after.data<Complex>()](std::int64_t i) {
    // The largest int64, at which a cast saturates, rounds up to 2^63.
    if (kind < Kind::floating) return is[i] != was[i] || was[i].real() == 0x1p63;
    return std::isinf(is[i].real()) != std::isinf(was[i].real()) ||
           (kind == Kind::complex ? std::isinf(is[i].imag()) != std::isinf(was[i].imag())
                                  : was[i].imag() != 0);
  };
  if (parallel_find(array.numel(), changed)) return std::nullopt;
  return cast;
}

bool all_finite(const Array& array) {
  return visit_dtype(array.dtype(), [flat = array.contiguous()]<class T>(std::type_identity<T>) {
    return !parallel_find(flat.numel(), [data = flat.data<T>()](std::int64_t i) {
      const auto value = convert<std::complex<double>>(data[i]);
      return !std::isfinite(value.real()) || !std::isfinite(value.imag());
    });
  });
}

}  // namespace sprat
