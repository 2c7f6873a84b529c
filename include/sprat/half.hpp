// The 16-bit floating-point formats. They only store: arithmetic happens in `float`.
#pragma once

#include <bit>
#include <cstdint>

namespace sprat {
namespace detail {

// Narrows with rounding to odd, so that rounding the result to 16 bits equals rounding just once.
constexpr float narrow_to_odd(double value) noexcept {
  const auto nearest = static_cast<float>(value);
  if (static_cast<double>(nearest) == value || value != value) return nearest;
  const bool rounded_away = value > 0 ? nearest > value : nearest < value;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - (rounded_away ? 1 : 0)) | 1);
}

}  // namespace detail

/// IEEE 754 binary16. Conversions round to nearest, ties to even.
struct Float16 {
  std::uint16_t bits;

  Float16() = default;
  constexpr explicit Float16(float value) noexcept : bits(encode(value)) {}
  constexpr explicit Float16(double value) noexcept : Float16(detail::narrow_to_odd(value)) {}

  constexpr operator float() const noexcept {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t magnitude = bits & 0x7fffU;
    std::uint32_t wide = (magnitude << 13) + kRebias;
    if (magnitude >= 0x7c00) wide += kRebias;  // infinities and NaN keep an all-ones exponent
    if (magnitude < 0x0400) {
      wide = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    }
    return std::bit_cast<float>(sign | wide);
  }

 private:
  static constexpr std::uint32_t kRebias = (127 - 15) << 23;

  static constexpr std::uint16_t encode(float value) noexcept {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7fffffffU;
    std::uint32_t narrow = (magnitude - kRebias + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    if (magnitude < std::bit_cast<std::uint32_t>(0x1p-14F)) {
      // The last bit of 0.5 is worth 2^-24, a subnormal's unit, so the addition does the rounding.
      narrow = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7ff;
    }
    if (magnitude >= std::bit_cast<std::uint32_t>(65520.0F)) narrow = 0x7c00;
    if (magnitude > 0x7f800000) narrow = 0x7e00;
    return static_cast<std::uint16_t>(((wide >> 16) & 0x8000) | narrow);
  }
};

/// The upper half of a `float`. Conversions round to nearest, ties to even.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  constexpr explicit BFloat16(float value) noexcept : bits(encode(value)) {}
  constexpr explicit BFloat16(double value) noexcept : BFloat16(detail::narrow_to_odd(value)) {}

  constexpr operator float() const noexcept {
    return std::bit_cast<float>(std::uint32_t{bits} << 16);
  }

 private:
  static constexpr std::uint16_t encode(float value) noexcept {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
    return static_cast<std::uint16_t>(value != value ? 0x7fc0 : rounded);
  }
};

/// A complex number of two `Float16` parts.
struct Complex32 {
  Float16 real;
  Float16 imag;
};

}  // namespace sprat
