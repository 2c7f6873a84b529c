// The group-by engine: stable, parallel sorts of integer keys. A stable order is unique, so no
// result depends on the threads. Offsets and orders are int32 if the entries allow.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "kernels/views.hpp"
#include "sprat/array.hpp"

namespace sprat::kernels {

struct Grouped {
  /// Group `g` is the entries `order[offsets[g]]` up to `order[offsets[g + 1]]`.
  Array offsets;
  /// None if the entries were already in order.
  std::optional<Array> order;
};

/// One group for each value in [0, size), empty or not. The keys are in range, and not `sorted`
/// unless the caller says so.
Grouped group_by(Indices keys, std::int64_t size, bool sorted);

/// One part of a compound key, with values in [0, size).
struct Key {
  Indices values;
  std::int64_t size;
};

/// Whether a table of `size` places costs no more than the entries themselves do.
bool table_pays(std::int64_t size, std::int64_t entries) noexcept;

/// `group_by` on `major`, with each group in the order of `minor`.
struct SortPairs {
  Key major;
  Key minor;
  /// Whether each group comes in that order already.
  bool minors_rise;
  DType dtype;  ///< Of the offsets and the sorted minors, at the least.
  /// If the minors rise: what the order is to hold for each entry, in place of its number.
  std::optional<Array> tags = {};
};

struct SortedPairs {
  Grouped by_major;
  Array minors;
};

SortedPairs sort_pairs(const SortPairs& job);

/// The compact form: one group for each compound key that occurs, in lexicographic order. Its cost
/// follows the entries, however large the sizes and their product.
Grouped group_by_compact(std::span<const Key> keys, std::int64_t entries);

}  // namespace sprat::kernels
