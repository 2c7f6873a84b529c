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
constexpr bool table_pays(std::int64_t size, std::int64_t entries) noexcept {
  return size / 4 <= entries + 1024;
}

struct SortedPairs {
  Grouped by_major;
  Array minors;  ///< In their new order.
};

/// `group_by` on `major`, with each group in the order of `minor`. That takes a table of
/// `minor.size` places, unless `minors_rise` says that each group comes in that order already.
SortedPairs sort_pairs(const Key& major, const Key& minor, bool minors_rise, DType minors_dtype);

/// The compact form: one group for each compound key that occurs, in lexicographic order. Its cost
/// follows the entries, however large the sizes and their product.
Grouped group_by_compact(std::span<const Key> keys, std::int64_t entries);

}  // namespace sprat::kernels
