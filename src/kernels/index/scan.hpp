// Parallel passes over indices: what checks need to know, and offsets from counts or sorted keys.
#pragma once

#include <cstdint>

#include "core/parallel.hpp"
#include "core/shape.hpp"
#include "kernels/views.hpp"

namespace sprat::kernels {

struct IndexSummary {
  std::int64_t least = 0;      ///< 0 if there are none.
  std::int64_t greatest = -1;  ///< -1 if there are none.
  std::int64_t falls = 0;      ///< How many are less than the one before.
  std::int64_t repeats = 0;    ///< How many equal the one before.

  bool within(std::int64_t size) const noexcept { return least >= 0 && greatest < size; }
  std::int64_t least_size() const noexcept {
    return greatest < 0 ? 0 : saturating_sum(greatest, 1);
  }
  bool sorted() const noexcept { return falls == 0; }
};

IndexSummary summarize(Indices indices);

/// Whether those in `range` are all in [0, size). It takes no threads, and is for use inside a
/// task.
bool are_within(Indices indices, Range range, std::int64_t size);

bool same_indices(Indices a, Indices b);

/// Replaces each of the `size` counts by its `saturating_sum` with all those before it.
void prefix_sums(std::int64_t* counts, std::int64_t size);

/// Sets `offsets[k]` to the number of `keys` less than `k`. The keys are sorted and in range.
void keys_to_offsets(Indices keys, const Array& offsets);

/// The inverse: `keys[p - offsets[0]] = k` for each `p` in [offsets[k], offsets[k + 1]).
void offsets_to_keys(Indices offsets, const Array& keys);

/// For each of the sorted `bounds`, how many of the sorted `keys` are less than it.
Array count_below(Indices keys, Indices bounds, DType dtype);

}  // namespace sprat::kernels
