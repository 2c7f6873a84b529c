#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <variant>

#include "sprat/dtype.hpp"

namespace sprat {

/// One number of any kind, held without loss.
class Scalar {
 public:
  using Value = std::variant<bool, std::int64_t, double, std::complex<double>>;

  constexpr Scalar() noexcept = default;
  constexpr Scalar(bool value) noexcept : value_(value) {}
  template <std::integral T>
  constexpr Scalar(T value) noexcept : value_(static_cast<std::int64_t>(value)) {}
  constexpr Scalar(double value) noexcept : value_(value) {}
  template <std::floating_point T>
  constexpr Scalar(std::complex<T> value) noexcept : value_(std::complex<double>{value}) {}

  constexpr const Value& value() const noexcept { return value_; }
  /// bool, int64, float64 or complex128.
  constexpr DType dtype() const {
    return std::visit([](auto value) { return dtype_of<decltype(value)>; }, value_);
  }

 private:
  Value value_;
};

}  // namespace sprat
