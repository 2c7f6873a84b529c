// The segment maps that are the gradients of a grouped `max` or `min` of `weight[e] *
// x[source[e]]`. The values are float32 or float64.
#pragma once

#include <cstdint>

#include "kernels/grouped_reduce.hpp"
#include "kernels/views.hpp"

namespace sprat::kernels {

struct ExtremeGradient {
  DType dtype;
  std::int64_t groups;
  std::int64_t width;
  std::int64_t entries;
  Weights weights;
  ConstRows x;
  ConstRows grad;
  /// Either is optional, and both start as zeros. `of_weights` is contiguous, (entries, heads).
  Rows of_x;
  void* of_weights;
};

/// Each group's gradient goes to its int64 `arg`: an entry, or `entries` for none. `sources` has
/// each entry's row of `x`. No entry is in two groups of one slab.
void gradient_to_winners(const ExtremeGradient& job, std::int64_t slabs, ConstRows arg,
                         Indices sources);

/// The entries, grouped by one of their ends.
struct EntriesByEnd {
  Indices offsets;
  Indices ids;         ///< Optional: the number of each.
  Indices other_ends;  ///< In the same order.
};

/// Each group's gradient is shared equally by the entries that tie for it.
void gradient_to_ties(const ExtremeGradient& job, bool is_max, const EntriesByEnd& by_group,
                      const EntriesByEnd& by_source);

}  // namespace sprat::kernels
