#include "sparse/select/lookup.hpp"

#include <algorithm>

#include "core/element.hpp"
#include "dense/rows.hpp"
#include "kernels/index/tabulate.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/match.hpp"
#include "sparse/select/dimensions.hpp"

namespace sprat {
namespace {

using kernels::Indices;

Array locate_in_lines(const Pattern& pattern, const Points& points, DType dtype) {
  const Geometry& geometry = pattern.geometry();
  const int batch_dim = geometry.batch_dim();
  const Array members =
      linearize(points.coordinates.first(batch_dim), points.count, geometry.batch());
  return kernels::tabulate(
      points.count, dtype,
      [member = Indices{members}, rows = Indices{points.coordinates[batch_dim]},
       columns = Indices{points.coordinates[batch_dim + 1]}, offsets = Indices{pattern.indptr()},
       indices = Indices{pattern.indices()}, block = geometry.block, lines = geometry.lines(),
       by_rows = geometry.axis() == 0](std::int64_t i) {
        const std::int64_t row = rows[i] / block[0];
        const std::int64_t column = columns[i] / block[1];
        const std::int64_t line = member[i] * lines + (by_rows ? row : column);
        const std::int64_t sought = by_rows ? column : row;
        return indices.visit([&](const auto* index) -> std::int64_t {
          const auto* end = index + offsets[line + 1];
          const auto* found = std::lower_bound(index + offsets[line], end, sought);
          if (found == end || *found != sought) return -1;
          return ((found - index) * block[0] + rows[i] % block[0]) * block[1] +
                 columns[i] % block[1];
        });
      });
}

// Which of a canonical pattern's elements is at each point, or -1 if none is.
Array locate(const Pattern& pattern, const Points& points) {
  const DType dtype = index_dtype_for(pattern.elements());
  if (pattern.geometry().compressed()) return locate_in_lines(pattern, points, dtype);
  const Coordinates sorted = pattern.coordinates();
  const PositionSearch search{sorted, pattern.nnz(), points.coordinates};
  return kernels::tabulate(points.count, dtype, [&search](std::int64_t i) {
    const Range found = search(i);
    return found.size() == 0 ? -1 : found.begin;
  });
}

}  // namespace

Array values_at(const SparseTensor& tensor, const Points& points) {
  const SparseTensor unique = canonical(tensor);
  return take_or_zero(element_values(unique), locate(unique.pattern(), points));
}

// The array is read as one long dimension that steps through its memory an element at a time.
Array values_at(const Array& dense, const Points& points) {
  const int ndim = points.coordinates.ndim();
  const Dims rest = dense.shape().after(ndim);
  if (dense.numel() == 0) return Array::empty(Dims{points.count} + rest, dense.dtype());
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  Dims strides;
  for (int d = 0; d < ndim; ++d) {
    strides.push_back(dense.shape()[d] == 1 ? 0 : dense.strides()[d]);
    (strides[d] < 0 ? lowest : highest) += (dense.shape()[d] - 1) * strides[d];
  }
  const Array memory = Array::view(
      static_cast<const std::byte*>(dense.data()) + lowest * size_of(dense.dtype()), dense.dtype(),
      Dims{highest - lowest + 1} + rest, Dims{1} + dense.strides().after(ndim), false);
  return take(memory, offsets_of(points.coordinates, points.count, strides, -lowest,
                                 index_dtype_for(highest - lowest)));
}

Array values_on(const Array& x, const SparseTensor& mask) {
  const Dims padded = Dims::filled(mask.ndim() - x.ndim(), 1) + x.shape();
  const Array stretched = x.expand(padded.first(geometry_of(mask).ndim()) + dense_shape_of(mask));
  return values_at(stretched, points_of(mask.pattern())).reshape(mask.values().shape());
}

// Whichever has fewer sparse dimensions is given more, which costs no more than its values do.
Array values_on(const SparseTensor& x, const SparseTensor& mask) {
  if (x.shape() == mask.shape() && x.shares_pattern(mask) && x.is_coalesced())
    return x.values().copy();
  SparseTensor source = with_rank(x, mask.ndim());
  const int ndim = std::max(geometry_of(source).ndim(), geometry_of(mask).ndim());
  if (geometry_of(source).ndim() < ndim)
    source = converted(source, {Layout::coo, source.shape().first(ndim)});

  const Pattern& pattern = mask.pattern();
  const Array unread =
      Array::empty({}, DType::boolean).expand(Dims{pattern.elements()} + dense_shape_of(mask));
  Points points = Entries{pattern.geometry().shape, pattern.coordinates(), unread, DType::int32}
                      .spread(ndim)
                      .points();
  for (int d = 0; d < ndim; ++d) {
    if (source.size(d) != mask.size(d))
      points.coordinates[d] = Array::zeros({points.count}, DType::int32);
  }
  return values_at(source, points)
      .expand(Dims{points.count} + mask.shape().after(ndim))
      .contiguous()
      .reshape(mask.values().shape());
}

}  // namespace sprat
