// What the engines assume of the memory hierarchy. None of it changes a result.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/memory.hpp"
#include "kernels/views.hpp"
#include "platform/compiler.hpp"

namespace sprat::kernels {

/// The lines to keep in flight, to cover the latency of where they come from.
inline constexpr std::int64_t kLinesFromCache = 56;
inline constexpr std::int64_t kLinesFromMemory = 128;
inline constexpr std::int64_t kMostRowsAhead = 64;

/// One of those two, for rows that are scattered over an operand of this size.
std::int64_t lines_in_flight(std::int64_t operand_bytes) noexcept;

/// How many rows ahead to prefetch. One that is not aligned reaches into one more line.
constexpr std::int64_t rows_ahead(std::int64_t row_bytes, std::int64_t lines) noexcept {
  return std::clamp<std::int64_t>(lines / (ceil_div(row_bytes, kCacheLine) + 1), 6, kMostRowsAhead);
}

/// The hardware takes over for the rest of a long row.
SPRAT_INLINE inline void prefetch_row(const std::byte* row, std::int64_t bytes) noexcept {
  bytes = std::min(bytes, 16 * kCacheLine);
  for (std::int64_t b = 0; b < bytes; b += kCacheLine) prefetch_line(row + b);
  prefetch_line(row + bytes - 1);
}

/// Whether a matrix is too large for the hardware to fetch its entries in time, beside the gathers.
bool are_far_entries(std::int64_t entries, std::int64_t value_bytes) noexcept;

/// For a loop that has reached entry `p`. The address may be past the array, so it is an integer.
template <class T>
SPRAT_INLINE inline void prefetch_entries(const T* all, std::int64_t p) noexcept {
  constexpr std::uintptr_t kAhead = 256 * sizeof(T);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  prefetch_line(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(all + p) + kAhead));
}

/// Whether a result would only flush the cache, and is made of whole lines that can bypass it.
bool should_stream(Rows out, std::int64_t rows, std::int64_t row_bytes) noexcept;

}  // namespace sprat::kernels
