#include "sparse/arrangement.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/element.hpp"
#include "core/parallel.hpp"
#include "dense/rows.hpp"
#include "kernels/grouped_reduce.hpp"
#include "kernels/index_scan.hpp"

namespace sprat {

Array Arrangement::values_from(const Array& elements) const {
  if (!duplicates) return firsts ? take(elements, *firsts) : elements.copy();

  const std::int64_t entries = duplicates->offsets.numel() - 1;
  Array values = Array::empty(elements.shape().with(0, entries), elements.dtype());
  const Folded x{elements, 0};
  kernels::grouped_reduce({.dtype = elements.dtype(),
                           .reduce = Reduce::sum,
                           .groups = entries,
                           .width = x.width(),
                           .offsets = duplicates->offsets,
                           .sources = duplicates->order,
                           .x = x.rows(),
                           .x_rows = x.size(),
                           .out = Folded{values, 0}.mutable_rows()});
  return values;
}

Arrangement arrange(std::span<const Array> coordinates, std::int64_t count, const Geometry& target,
                    DType index_dtype) {
  // Sorting by columns first is sorting the transpose.
  std::vector<Array> parts{coordinates.begin(), coordinates.end()};
  Dims sizes = target.shape;
  if (target.axis() == 1) {
    std::iter_swap(parts.end() - 2, parts.end() - 1);
    std::iter_swap(sizes.end() - 2, sizes.end() - 1);
  }
  std::vector<kernels::Key> keys;
  keys.reserve(parts.size());
  for (const Array& part : parts) keys.push_back({part, sizes[static_cast<int>(keys.size())]});
  kernels::Grouped groups = kernels::group_by_compact(keys, count);

  Arrangement result{.indptr = {}, .indices = {}, .firsts = groups.order};
  const std::int64_t entries = groups.offsets.numel() - 1;
  if (entries < count) {
    const Array starts = groups.offsets.narrow(0, 0, entries);
    result.firsts = groups.order ? take(*groups.order, starts) : starts;
    result.duplicates = std::move(groups);
  }
  if (result.firsts) {
    for (Array& part : parts) part = take(part, *result.firsts);
  }

  if (!target.compressed()) {
    result.indices = Array::empty({sizes.size(), entries}, index_dtype);
    std::int64_t d = 0;
    for (const Array& part : parts) result.indices.select(0, d++).assign(part);
    return result;
  }
  index_dtype = std::max(index_dtype, index_dtype_for(entries));
  result.indices = parts.back().astype(index_dtype);
  result.indptr = Array::empty({saturating_sum(target.total_lines(), 1)}, index_dtype);
  parts.pop_back();
  kernels::keys_to_offsets(linearize(parts, entries, sizes.first(sizes.size() - 1)), result.indptr);
  return result;
}

Array linearize(std::span<const Array> coordinates, std::int64_t count, const Dims& shape) {
  if (coordinates.size() == 1) return coordinates[0];
  Array positions = Array::zeros({count}, DType::int64);
  auto* position = positions.mutable_data<std::int64_t>();
  parallel_ranges(count, kLightGrain, [&](Range range) {
    int d = 0;
    for (const kernels::Indices along : coordinates) {
      along.visit([=, size = shape[d++]](const auto* index) {
        for (std::int64_t p = range.begin; p < range.end; ++p) {
          position[p] = position[p] * size + index[p];
        }
      });
    }
  });
  return positions;
}

}  // namespace sprat
