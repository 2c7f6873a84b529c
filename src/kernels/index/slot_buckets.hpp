// A 1-d scatter has few chunks, by its sizes alone. To employ more threads, each chunk's entries
// are dealt into buckets of neighbouring slots. A slot's entries keep their order, so no bit
// changes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/index/scatter_elements.hpp"

namespace sprat::kernels {

struct SlotBuckets {
  std::int64_t count;  ///< In each chunk.
  std::int64_t span;   ///< The slots of each.
  /// Where each bucket of each chunk starts among the entries, and then where the last one ends.
  std::vector<std::int64_t> bounds;
  /// The job's own, in their new order.
  Array index;
  Array src;
};

/// Nothing, unless the job is one contiguous lane, in range, with many threads for each chunk.
std::optional<SlotBuckets> deal_by_slot(const ScatterElements& job);

}  // namespace sprat::kernels
