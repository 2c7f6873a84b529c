// Finding elements by their coordinates, at a cost that follows their number and not the shape.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/shape.hpp"
#include "kernels/sort/group_by.hpp"
#include "sparse/format/coordinates.hpp"

namespace sprat {

/// One group for each position in `shape` that has elements, in row-major order.
kernels::Grouped group_by_position(const Coordinates& coordinates, std::int64_t count,
                                   const Dims& shape);

/// Searches `count` sorted elements for those at the position of one of the `sought`.
/// It borrows both sets of coordinates.
class PositionSearch {
 public:
  PositionSearch(const Coordinates& sorted, std::int64_t count, const Coordinates& sought);

  Range operator()(std::int64_t i) const noexcept;

 private:
  struct Dimension {
    kernels::Indices sorted;
    kernels::Indices sought;
  };
  std::vector<Dimension> dimensions_;
  std::int64_t count_;
};

struct Matches {
  Array left;
  Array right;
};

/// Every pair of a `left` and a `right` point at one position in `shape`, in order. Without
/// dimensions, that is every pair.
Matches match(const Points& left, const Points& right, const Dims& shape);

}  // namespace sprat
