#pragma once

#include <cstdint>
#include <optional>

#include "kernels/sort/group_by.hpp"
#include "sparse/format/pattern.hpp"

namespace sprat {

/// The elements of a pattern without duplicates, grouped by their position in the dimensions that
/// are `kept`.
struct Fibers {
  /// `kept` rises.
  static Fibers of(const Pattern& pattern, const Dims& kept);

  std::int64_t size() const { return groups.offsets.numel() - 1; }

  Dims shape;  ///< Of the kept dimensions.
  kernels::Grouped groups;
  /// Each group's position, if only those with elements are listed. Otherwise there is a group for
  /// every position, in row-major order.
  std::optional<Coordinates> places = {};
};

/// The values, or the coordinates, of some dimensions.
template <class List>
List picked(const List& list, const Dims& dims) {
  List some;
  for (const std::int64_t dim : dims) some.push_back(list[static_cast<int>(dim)]);
  return some;
}

/// Whether the elements are stored fiber by fiber, with offsets to hand.
bool is_stored_as_fibers(const Geometry& geometry, const Dims& kept);

}  // namespace sprat
