// Element types, and how they combine.
#pragma once

#include <complex>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "sprat/half.hpp"

namespace sprat {

enum class DType : std::uint8_t {
  boolean,
  uint8,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  complex32,
  complex64,
  complex128,
};

/// The families of dtypes, in the order in which they promote.
enum class Kind : std::uint8_t { boolean, integer, floating, complex };

namespace detail {

// In the order of `DType`.
using Elements =
    std::tuple<bool, std::uint8_t, std::int8_t, std::int16_t, std::int32_t, std::int64_t, Float16,
               BFloat16, float, double, Complex32, std::complex<float>, std::complex<double>>;

template <class T, std::size_t I = 0>
consteval DType find_dtype() {
  static_assert(I < std::tuple_size_v<Elements>, "sprat has no dtype for this element type");
  if constexpr (std::is_same_v<T, std::tuple_element_t<I, Elements>>) {
    return static_cast<DType>(I);
  } else {
    return find_dtype<T, I + 1>();
  }
}

}  // namespace detail

/// The dtype whose elements are `T`.
template <class T>
inline constexpr DType dtype_of = detail::find_dtype<std::remove_cv_t<T>>();

constexpr Kind kind_of(DType dtype) noexcept {
  if (dtype == DType::boolean) return Kind::boolean;
  if (dtype <= DType::int64) return Kind::integer;
  return dtype <= DType::float64 ? Kind::floating : Kind::complex;
}

/// The bytes in one element.
std::int64_t size_of(DType dtype) noexcept;

/// NumPy's name for the dtype, such as "float32".
std::string_view name_of(DType dtype) noexcept;

/// The dtype of an operation on `a` and `b`, by NumPy's rules: int32 with float32 is float64.
DType promote(DType a, DType b) noexcept;

}  // namespace sprat
