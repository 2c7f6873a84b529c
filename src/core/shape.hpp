// Arithmetic on sizes.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "platform/compiler.hpp"
#include "sprat/dims.hpp"

namespace sprat {

inline constexpr std::int64_t kTooLarge = std::numeric_limits<std::int64_t>::max();

/// The product of two sizes, or `kTooLarge`, which no allocation can satisfy.
constexpr std::int64_t saturating_product(std::int64_t a, std::int64_t b) noexcept {
  return product_overflows(a, b) ? kTooLarge : a * b;
}

constexpr std::int64_t saturating_sum(std::int64_t a, std::int64_t b) noexcept {
  return a > kTooLarge - b ? kTooLarge : a + b;
}

/// The number of elements in `shape`, or `kTooLarge`.
inline std::int64_t volume(const Dims& shape) noexcept {
  std::int64_t product = 1;
  for (const std::int64_t size : shape) product = saturating_product(product, size);
  return product;
}

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) noexcept {
  return a / b + (a % b == 0 ? 0 : 1);
}

constexpr std::int64_t round_up(std::int64_t a, std::int64_t unit) noexcept {
  return ceil_div(a, unit) * unit;
}

/// The bits needed to write `n`, which is not negative.
constexpr int bit_width(std::int64_t n) noexcept {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n)));
}

/// The position of the element that comes `flat` places into `shape`, in row-major order.
inline Dims unravel(std::int64_t flat, const Dims& shape) {
  Dims position = shape;
  for (int d = shape.size() - 1; d >= 0; --d) {
    position[d] = flat % shape[d];
    flat /= shape[d];
  }
  return position;
}

}  // namespace sprat
