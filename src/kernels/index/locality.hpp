#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/thresholds.hpp"

namespace sprat::kernels {

/// Whether many of a sample of the indices have no near neighbour among the next few. A mesh's or a
/// band's do have one, so what they name is in the cache already. No result depends on it.
template <class Index>
bool jumps_about(std::int64_t entries, const Index& index) {
  constexpr std::int64_t kSamples = 32;
  constexpr std::int64_t kNext = 32;
  std::int64_t alone = 0;
  for (std::int64_t sample = 0; sample < kSamples && entries > 0; ++sample) {
    const std::int64_t i = entries / kSamples * sample;
    bool has_neighbour = false;
    for (std::int64_t j = i + 1; j < std::min(i + kNext, entries); ++j)
      has_neighbour |= std::abs(std::int64_t{index(j)} - std::int64_t{index(i)}) <= 1;
    alone += has_neighbour ? 0 : 1;
  }
  return reaches(alone, "lone_samples");
}

}  // namespace sprat::kernels
