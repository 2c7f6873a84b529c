#include "kernels/cache.hpp"

#include "core/thresholds.hpp"

namespace sprat::kernels {

std::int64_t lines_in_flight(std::int64_t operand_bytes) noexcept {
  return exceeds(operand_bytes, "far_rows_bytes") ? kLinesFromMemory : kLinesFromCache;
}

bool are_far_entries(std::int64_t entries, std::int64_t value_bytes) noexcept {
  return exceeds(entries * (value_bytes + 4), "far_entries_bytes");
}

bool should_stream(Rows out, std::int64_t rows, std::int64_t row_bytes) noexcept {
  const std::int64_t steps =
      reinterpret_cast<std::intptr_t>(out.data) | out.slab_stride | out.row_stride | row_bytes;
  return steps % kCacheLine == 0 && reaches(rows * row_bytes, "streamed_bytes");
}

}  // namespace sprat::kernels
