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
    // Uneven steps, so that indices which take turns are not sampled at the same turn each time.
    const std::int64_t i = std::min(entries / kSamples * sample + sample * sample % 7, entries - 1);
    bool has_neighbour = false;
    for (std::int64_t j = i + 1; j < std::min(i + kNext, entries); ++j)
      has_neighbour |= std::abs(std::int64_t{index(j)} - std::int64_t{index(i)}) <= 1;
    alone += has_neighbour ? 0 : 1;
  }
  return reaches(alone, "lone_samples");
}

}  // namespace sprat::kernels
