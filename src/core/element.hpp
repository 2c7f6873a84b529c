// From a run-time dtype to its element type, and from one element type to another.
#pragma once

#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <variant>

#include "sprat/dtype.hpp"
#include "sprat/scalar.hpp"

namespace sprat {

template <class T>
concept HalfElement = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class T>
concept ComplexElement = (kind_of(dtype_of<T>) == Kind::complex);

/// The type in which elements are summed and multiplied.
template <class T>
using Wide = std::conditional_t<
    std::is_integral_v<T>, std::int64_t,
    std::conditional_t<HalfElement<T>, float,
                       std::conditional_t<std::is_same_v<T, Complex32>, std::complex<float>, T>>>;

/// Calls `body(std::type_identity<T>{})` with the element type of `dtype`.
template <std::size_t I = 0, class Body>
decltype(auto) visit_dtype(DType dtype, const Body& body) {
  if constexpr (I + 1 < std::tuple_size_v<detail::Elements>) {
    if (dtype != static_cast<DType>(I)) return visit_dtype<I + 1>(dtype, body);
  }
  return body(std::type_identity<std::tuple_element_t<I, detail::Elements>>{});
}

/// Casts one element, with a defined result for every input. Integers wrap; a float on its way to
/// an integer is truncated and saturates at 64 bits, and NaN is 0. An imaginary part is dropped.
template <class To, class From>
constexpr To convert(From value) noexcept {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (HalfElement<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<From, Complex32>) {
    return convert<To>(std::complex<float>{value.real, value.imag});
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (std::is_same_v<To, Complex32>) {
    const auto wide = convert<std::complex<double>>(value);
    return {Float16{wide.real()}, Float16{wide.imag()}};
  } else if constexpr (ComplexElement<To> && !ComplexElement<From>) {
    return To{convert<typename To::value_type>(value)};
  } else if constexpr (ComplexElement<From> && !ComplexElement<To>) {
    return convert<To>(value.real());
  } else if constexpr (HalfElement<To> && std::is_integral_v<From>) {
    return To{static_cast<double>(value)};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<std::int64_t>;
    if (value >= From{0x1p63}) return static_cast<To>(Limits::max());
    if (value >= From{-0x1p63}) return static_cast<To>(static_cast<std::int64_t>(value));
    return static_cast<To>(value < 0 ? Limits::min() : 0);
  } else {
    return static_cast<To>(value);
  }
}

template <class To>
constexpr To scalar_as(const Scalar& scalar) {
  return std::visit([](auto value) { return convert<To>(value); }, scalar.value());
}

/// The dtype of `Wide`.
inline DType wide_dtype(DType dtype) {
  return visit_dtype(dtype, []<class T>(std::type_identity<T>) { return dtype_of<Wide<T>>; });
}

/// int32 if it can hold `largest`, else int64.
DType index_dtype_for(std::int64_t largest) noexcept;

}  // namespace sprat
