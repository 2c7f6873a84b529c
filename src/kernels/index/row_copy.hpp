#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace sprat::kernels {

/// Calls `body(copy)`, where `copy(to, from)` moves a row of `bytes`, which is more than 0. A short
/// row takes one move of a fixed size, or two that overlap, in place of a call.
template <std::int64_t kSize = 1, class Body>
void with_row_copier(std::int64_t bytes, const Body& body) {
  if constexpr (kSize > 64) {
    body([bytes](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, static_cast<std::size_t>(bytes));
    });
  } else if (bytes == kSize) {
    body([](std::byte* to, const std::byte* from) { std::memcpy(to, from, kSize); });
  } else if (bytes < 2 * kSize) {
    body([last = bytes - kSize](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, kSize);
      std::memcpy(to + last, from + last, kSize);
    });
  } else {
    with_row_copier<2 * kSize>(bytes, body);
  }
}

}  // namespace sprat::kernels
