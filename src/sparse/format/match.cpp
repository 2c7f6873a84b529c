#include "sparse/format/match.hpp"

#include <algorithm>
#include <optional>

#include "dense/rows.hpp"
#include "kernels/index/scan.hpp"

namespace sprat {
namespace {

// Several ranges, laid end to end.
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
  kernels::prefix_sums(offset, count + 1);

  const Array positions = Array::empty({offset[count]}, DType::int64);
  auto* position = positions.mutable_data<std::int64_t>();
  parallel_ranges(count, kLightGrain / 16, [&](Range share) {
    for (std::int64_t i = share.begin; i < share.end; ++i) {
      std::iota(position + offset[i], position + offset[i + 1], begins[i]);
    }
  });
  return {offsets, positions};
}

using kernels::Indices;

Matches pairs_of(const Joined& joined, const std::optional<Array>& order) {
  return {keys_of(joined.offsets), order ? take(*order, joined.positions) : joined.positions};
}

}  // namespace

kernels::Grouped group_by_position(const Coordinates& coordinates, std::int64_t count,
                                   const Dims& shape) {
  std::vector<kernels::Key> keys;
  keys.reserve(static_cast<std::size_t>(shape.size()));
  for (int d = 0; d < shape.size(); ++d) keys.push_back({coordinates[d], shape[d]});
  return kernels::group_by_compact(keys, count);
}

PositionSearch::PositionSearch(const Coordinates& sorted, std::int64_t count,
                               const Coordinates& sought)
    : count_(count) {
  for (int d = 0; d < sorted.ndim(); ++d) dimensions_.push_back({sorted[d], sought[d]});
}

Range PositionSearch::operator()(std::int64_t i) const noexcept {
  Range found{0, count_};
  for (const Dimension& dimension : dimensions_) {
    found = dimension.sorted.visit([&](const auto* index) {
      const auto [begin, end] =
          std::equal_range(index + found.begin, index + found.end, dimension.sought[i]);
      return Range{begin - index, end - index};
    });
  }
  return found;
}

Matches match(const Points& left, const Points& right, const Dims& shape) {
  if (kernels::table_pays(volume(shape), left.count + right.count)) {
    const Array sought = linearize(left.coordinates, left.count, shape);
    const kernels::Grouped table =
        kernels::group_by(linearize(right.coordinates, right.count, shape), volume(shape), false);
    const auto range_of = [key = Indices{sought}, offset = Indices{table.offsets}](std::int64_t i) {
      return Range{offset[key[i]], offset[key[i] + 1]};
    };
    return pairs_of(join_ranges(left.count, range_of), table.order);
  }
  const std::optional<Array> order = group_by_position(right.coordinates, right.count, shape).order;
  const Coordinates sorted = order ? right.coordinates.take(*order) : right.coordinates;
  return pairs_of(join_ranges(left.count, PositionSearch{sorted, right.count, left.coordinates}),
                  order);
}

}  // namespace sprat
