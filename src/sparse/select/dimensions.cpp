#include "sparse/select/dimensions.hpp"

#include <algorithm>
#include <utility>

#include "core/call.hpp"
#include "sparse/construct/make.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/lines.hpp"
#include "sparse/select/slice.hpp"

namespace sprat {
namespace {

Dims swapped(Dims dims, int a, int b) {
  std::swap(dims[a], dims[b]);
  return dims;
}

SparseTensor with_batch_swapped(const SparseTensor& a, int first, int second) {
  const Geometry& geometry = geometry_of(a);
  const Array lines =
      arange(geometry.total_lines()).reshape(geometry.line_shape()).transpose(first, second);
  return take_lines(a, geometry.fitted(swapped(geometry.shape, first, second)), lines.contiguous());
}

SparseTensor with_indices_swapped(const SparseTensor& a, int first, int second) {
  Coordinates coordinates = a.pattern().coordinates();
  std::swap(coordinates[first], coordinates[second]);
  return make_tensor({Layout::coo, swapped(geometry_of(a).shape, first, second)}, {},
                     coordinates.stacked(a.nnz(), a.index_dtype()), a.values(), Order::any);
}

}  // namespace

SparseTensor SparseTensor::T() const {
  const Geometry& geometry = pattern_->geometry();
  if (geometry.ndim() < 2) return *this;
  return {std::make_shared<const Pattern>(pattern_->transposed()),
          geometry.blocked() ? values_.transpose(1, 2) : values_};
}

SparseTensor SparseTensor::transpose(int dim0, int dim1) const {
  const Call call{"transpose"};
  dim0 = call.dimension(dim0, ndim());
  dim1 = call.dimension(dim1, ndim());
  const auto [first, second] = std::minmax(dim0, dim1);
  const Geometry& geometry = pattern_->geometry();
  if (first == second) return *this;
  if (first >= geometry.ndim()) {
    return with_values(values_.transpose(value_dim(*this, first), value_dim(*this, second)));
  }
  if (second < batch_dim()) return with_batch_swapped(*this, first, second);
  const bool stays_sparse = second < geometry.ndim();
  if (stays_sparse && first == geometry.batch_dim()) return T();
  if (stays_sparse && !geometry.compressed()) return with_indices_swapped(*this, first, second);

  Entries entries = Entries::of(*this).spread(second + 1);
  entries.shape = swapped(entries.shape, first, second);
  std::swap(entries.coordinates[first], entries.coordinates[second]);
  return assemble(entries,
                  {stays_sparse ? geometry.unblocked().layout : Layout::coo, entries.shape});
}

SparseTensor unsqueezed(const SparseTensor& a, int dim) {
  const Geometry& geometry = geometry_of(a);
  if (dim > geometry.ndim() || (dim == geometry.ndim() && geometry.compressed())) {
    return a.with_values(a.values().reshape(a.values().shape().inserted(value_dim(a, dim), 1)));
  }
  const Dims shape = geometry.shape.inserted(dim, 1);
  if (geometry.compressed() && dim <= geometry.batch_dim()) {
    return make_tensor(geometry.fitted(shape), a.indptr(), a.indices(), a.values());
  }
  const SparseTensor listed = a.to(Layout::coo);
  const Coordinates own = listed.pattern().coordinates();
  const Coordinates all =
      own.first(dim) + Coordinates{Array::zeros({listed.nnz()}, DType::int32)} + own.after(dim);
  return make_tensor({Layout::coo, shape}, {}, all.stacked(listed.nnz(), listed.index_dtype()),
                     listed.values(), listed.pattern().order());
}

SparseTensor with_rank(const SparseTensor& a, int ndim) {
  return a.ndim() >= ndim ? a : with_rank(unsqueezed(a, 0), ndim);
}

SparseTensor broadcast_to(const SparseTensor& a, const Dims& shape) {
  if (a.shape() == shape) return a;
  SparseTensor result = with_rank(a, shape.size());
  const Geometry target = geometry_of(result).fitted(shape.first(geometry_of(result).ndim()));
  if (a.nnz() == 0)
    return without_entries(target, shape.after(target.ndim()), a.dtype(), a.index_dtype());
  for (int d = 0; d < shape.size(); ++d) {
    if (result.size(d) == shape[d]) continue;
    result = take_slices(result, d, Array::zeros({shape[d]}, DType::int32));
  }
  return converted(result, target);
}

}  // namespace sprat
