#pragma once

#include <cstdint>

namespace sprat::kernels {

/// The entries for each change of length among `groups` consecutive ones. A loop over each group's
/// entries is mispredicted at about every such change.
template <class I>
std::int64_t steady_entries(const I* offsets, std::int64_t groups, std::int64_t entries) {
  I changes = 0;
  for (std::int64_t g = 1; g < groups; ++g)
    changes += offsets[g + 1] - offsets[g] != offsets[g] - offsets[g - 1] ? 1 : 0;
  return entries / (1 + changes);
}

}  // namespace sprat::kernels
