#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/thresholds.hpp"

namespace sprat::kernels {

/// Into how many chunks to cut entries that are added into slots. More chunks share out better, but
/// each has all the slots to clear and to fold. It depends on the sizes alone, so that the order of
/// the sums does too.
inline std::int64_t chunk_count(std::int64_t entries, std::int64_t slots) noexcept {
  if (entries < 2 * slots || !reaches(entries / 2, "chunk_entries")) return 1;
  const auto balanced = static_cast<std::int64_t>(std::sqrt(2 * entries / slots));
  const std::int64_t most = std::min<std::int64_t>(entries / value_of("chunk_entries"), 64);
  std::int64_t chunks = 1;
  while (2 * chunks <= std::min(balanced, most)) chunks *= 2;
  return chunks;
}

}  // namespace sprat::kernels
