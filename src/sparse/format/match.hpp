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

/// Several ranges, laid end to end.
struct Joined {
  Array offsets;
  Array positions;
};

template <class RangeOf>
Joined join_ranges(std::int64_t count, const RangeOf& range_of) {
  const Array offsets = Array::empty({saturating_sum(count, 1)}, DType::int64);
  const Scratch<std::int64_t> begins{count};
  auto* offset = offsets.mutable_data<std::int64_t>();
  offset[0] = 0;
  parallel_ranges(count, kLightGrain / 4, [&](Range share) {
    for (std::int64_t i = share.begin; i < share.end; ++i) {
      const Range range = range_of(i);
      begins[i] = range.begin;
      offset[i + 1] = range.size();
    }
  });
  std::partial_sum(offset, offset + count + 1, offset, saturating_sum);

  const Array positions = Array::empty({offset[count]}, DType::int64);
  auto* position = positions.mutable_data<std::int64_t>();
  parallel_ranges(count, kLightGrain / 16, [&](Range share) {
    for (std::int64_t i = share.begin; i < share.end; ++i) {
      std::iota(position + offset[i], position + offset[i + 1], begins[i]);
    }
  });
  return {offsets, positions};
}

struct Matches {
  Array left;
  Array right;
};

/// Every pair of a `left` and a `right` point at one position in `shape`, in order. Without
/// dimensions, that is every pair.
Matches match(const Points& left, const Points& right, const Dims& shape);

}  // namespace sprat
