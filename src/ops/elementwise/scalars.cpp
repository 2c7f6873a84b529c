#include "ops/elementwise/scalars.hpp"

#include <cmath>
#include <complex>
#include <limits>
#include <stdexcept>

#include "core/element.hpp"

namespace sprat {

using Complex = std::complex<double>;

DType promote_weakly(DType array, DType number) noexcept {
  if (kind_of(number) <= kind_of(array)) return array;
  return kind_of(array) == Kind::floating ? promote(array, DType::complex64) : number;
}

Scalar checked_number(const Call& call, std::string_view name, Scalar number, DType dtype) {
  const bool fits = visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    return kind_of(dtype) != Kind::integer ||
           convert<std::int64_t>(scalar_as<T>(number)) == scalar_as<std::int64_t>(number);
  });
  if (!fits) {
    call.fail<std::overflow_error>(name, " is ", scalar_as<std::int64_t>(number),
                                   ", which does not fit in ", dtype, "; cast the tensor first");
  }
  return number;
}

Scalar scalar_of(const Array& array) {
  return visit_dtype(array.dtype(), [&]<class T>(std::type_identity<T>) -> Scalar {
    if constexpr (std::is_integral_v<T>) {
      return *array.data<T>();
    } else {
      return convert<Wide<T>>(*array.data<T>());
    }
  });
}

Scalar checked_factor(const Call& call, std::string_view name, Scalar factor, DType dtype) {
  const auto value = scalar_as<Complex>(factor);
  if (kind_of(dtype) != Kind::complex && value.imag() != 0) {
    call.fail<DTypeError>(name, " is complex, but the values are ", dtype);
  }
  if (kind_of(dtype) >= Kind::floating) return factor;
  const bool is_whole =
      kind_of(factor.dtype()) < Kind::floating ||
      (value.real() == std::trunc(value.real()) && std::abs(value.real()) < 0x1p63);
  if (!is_whole) call.fail<DTypeError>(name, " must be a whole number, as the values are ", dtype);
  if (dtype == DType::boolean) return scalar_as<bool>(factor);
  return checked_number(call, name, scalar_as<std::int64_t>(factor), dtype);
}

Scalar negated(Scalar number) {
  if (kind_of(number.dtype()) >= Kind::floating) return -scalar_as<Complex>(number);
  return 0 - static_cast<std::uint64_t>(scalar_as<std::int64_t>(number));
}

bool equals(Scalar number, double value) { return scalar_as<Complex>(number) == value; }

bool is_finite(Scalar number) {
  const auto value = scalar_as<Complex>(number);
  // Past this it would be infinite in float32, which is the narrowest type that it is used in.
  return std::abs(value) <= std::numeric_limits<float>::max();
}

}  // namespace sprat
