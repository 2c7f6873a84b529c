// `index_select` on a sparse tensor.
#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "core/call.hpp"
#include "core/element.hpp"
#include "core/parallel.hpp"
#include "dense/rows.hpp"
#include "indexing/dim_index.hpp"
#include "kernels/group_by.hpp"
#include "kernels/index_scan.hpp"
#include "sparse/output.hpp"
#include "sparse/pattern.hpp"
#include "sprat/scatter.hpp"

namespace sprat {
namespace {

using kernels::Indices;

// Several ranges, laid end to end.
struct Joined {
  Array offsets;
  Array positions;
};

template <class RangeOf>
Joined join_ranges(std::int64_t count, const RangeOf& range_of) {
  const Array offsets = Array::empty({saturating_sum(count, 1)}, DType::int64);
  auto* offset = offsets.mutable_data<std::int64_t>();
  offset[0] = 0;
  parallel_ranges(count, kLightGrain / 4, [&](Range share) {
    for (std::int64_t i = share.begin; i < share.end; ++i) offset[i + 1] = range_of(i).size();
  });
  std::partial_sum(offset, offset + count + 1, offset, saturating_sum);

  const Array positions = Array::empty({offset[count]}, DType::int64);
  auto* position = positions.mutable_data<std::int64_t>();
  parallel_ranges(count, kLightGrain / 16, [&](Range share) {
    for (std::int64_t i = share.begin; i < share.end; ++i) {
      std::iota(position + offset[i], position + offset[i + 1], range_of(i).begin);
    }
  });
  return {offsets, positions};
}

// Along a batch dimension, or the compressed one, whole lines are copied.
SparseTensor select_lines(const SparseTensor& a, int dim, const Array& index) {
  Geometry geometry = a.pattern().geometry();
  const Dims lines = geometry.batch() + Dims{geometry.lines()};
  const int line_dim = std::min(dim, geometry.batch_dim());
  const std::int64_t inner = volume(lines.after(line_dim + 1));
  geometry.shape[dim] = index.numel();

  const Joined joined =
      join_ranges(geometry.total_lines(),
                  [&, chosen = Indices{index}, offsets = Indices{a.indptr()}](std::int64_t i) {
                    const std::int64_t slice = i / inner;
                    const std::int64_t source =
                        slice / chosen.size() * lines[line_dim] + chosen[slice % chosen.size()];
                    const std::int64_t line = source * inner + i % inner;
                    return Range{offsets[line], offsets[line + 1]};
                  });
  const DType dtype = std::max(a.index_dtype(), index_dtype_for(joined.positions.numel()));
  return make_tensor(geometry, joined.offsets.astype(dtype),
                     take(a.indices(), joined.positions).astype(dtype),
                     take(a.values(), joined.positions));
}

// Elsewhere, each element is repeated for every place at which the index names its coordinate.
// Those are found by binary search, since the dimension may be far too large for a table.
SparseTensor select_elements(const SparseTensor& a, int dim, const Array& index) {
  const Pattern& pattern = a.pattern();
  std::vector<Array> coordinates = pattern.coordinates();
  Array& selected = coordinates[static_cast<std::size_t>(dim)];
  const std::array key{kernels::Key{index, a.size(dim)}};
  const std::optional<Array> order = kernels::group_by_compact(key, index.numel()).order;
  const Array sorted = (order ? take(index, *order) : index).astype(DType::int64);

  const Joined joined =
      join_ranges(pattern.elements(), [first = sorted.data<std::int64_t>(), count = sorted.numel(),
                                       coordinate = Indices{selected}](std::int64_t p) {
        const auto [begin, end] = std::equal_range(first, first + count, coordinate[p]);
        return Range{begin - first, end - first};
      });
  const Array elements = Array::empty(joined.positions.shape(), DType::int64);
  kernels::offsets_to_keys(joined.offsets, elements);
  DType dtype = index_dtype_for(index.numel());
  for (Array& along : coordinates) {
    dtype = std::max(dtype, along.dtype());
    along = take(along, elements);
  }
  selected = order ? take(*order, joined.positions) : joined.positions;

  const Layout unblocked = pattern.geometry().axis() == 0 ? Layout::csr : Layout::csc;
  const Geometry geometry{a.layout() == Layout::coo ? Layout::coo : unblocked,
                          pattern.geometry().shape.with(dim, index.numel())};
  const Arrangement result = arrange(coordinates, elements.numel(), geometry, dtype);
  return make_tensor(geometry, result.indptr, result.indices,
                     result.values_from(take(element_values(a), elements)));
}

SparseTensor select_slices(const SparseTensor& a, int dim, const Array& index) {
  const Geometry& geometry = a.pattern().geometry();
  if (dim >= geometry.shape.size())
    return a.with_values(index_select(a.values(), dim - a.ndim(), index));
  const bool is_line = dim == geometry.batch_dim() + geometry.axis() && !is_blocked(a.layout());
  const bool by_lines = geometry.compressed() && (dim < geometry.batch_dim() || is_line);
  return by_lines ? select_lines(a, dim, index) : select_elements(a, dim, index);
}

}  // namespace

SparseTensor index_select(const SparseTensor& a, int dim, const Array& index,
                          const SparseOutOptions& options) {
  const Call call{"index_select"};
  dim = call.dimension(dim, a.ndim());
  call.expect_ndim("index", at_least_1d(index), 1);
  const auto checked = CheckedIndex::into_dimension(call, at_least_1d(index), a.shape(), dim);
  return deliver(call, select_slices(a, dim, checked.values), options.out);
}

}  // namespace sprat
