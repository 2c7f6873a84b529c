// Selection along one dimension, and of a matrix's diagonal.
#include <algorithm>

#include "core/call.hpp"
#include "dense/dim_index.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/output.hpp"
#include "sparse/select/lookup.hpp"
#include "sparse/select/slice.hpp"
#include "sprat/selection.hpp"

namespace sprat {
namespace {

// One position along `dim`, which stays, with size 1. Blocks become one element thick.
SparseTensor thin_slice(const SparseTensor& a, int dim, std::int64_t position) {
  const Geometry& geometry = geometry_of(a);
  const std::int64_t side = geometry.block_side(dim);
  if (side == 1) return slice(canonical(a), dim, {position, 1});
  const SparseTensor blocks = slice(as_grid(a), dim, {position / side, 1});
  const int within = 1 + dim - geometry.batch_dim();
  return from_grid(blocks.with_values(blocks.values().narrow(within, position % side, 1)),
                   a.layout());
}

SparseTensor selected(const SparseTensor& a, int dim, std::int64_t position) {
  const Geometry& geometry = geometry_of(a);
  if (dim >= geometry.ndim()) return a.with_values(a.values().select(value_dim(a, dim), position));
  const SparseTensor thin = thin_slice(a, dim, position);
  const Dims shape = geometry.shape.without(dim);
  if (dim < a.batch_dim()) {
    return make_tensor(geometry.fitted(shape), thin.indptr(), thin.indices(), thin.values());
  }
  // With one of a matrix's dimensions gone, every layout is in the order of COO.
  const Coordinates coordinates = thin.pattern().coordinates().without(dim);
  return make_tensor(
      {Layout::coo, shape}, {},
      coordinates.stacked(thin.pattern().elements(), coordinates.widest(a.index_dtype())),
      element_values(thin));
}

bool is_view_by_rule(const SparseTensor& a, int dim) {
  const Geometry& geometry = geometry_of(a);
  if (dim >= geometry.ndim()) return true;
  return geometry.compressed() && geometry.is_outermost(dim) &&
         (dim < geometry.batch_dim() || !geometry.blocked());
}

bool has_view(const SparseTensor& a, int dim) {
  const Geometry& geometry = geometry_of(a);
  if (is_view_by_rule(a, dim)) return true;
  if (!a.is_coalesced() || (a.size(dim) != 1 && !geometry.is_outermost(dim))) return false;
  if (!geometry.blocked() || dim < geometry.batch_dim()) return true;
  // The part of each block that is left has to run on into the next block's.
  const Array left = a.values().select(1 + dim - geometry.batch_dim(), 0);
  return left.size(1) == 1 || left.strides()[0] == left.size(1) * left.strides()[1];
}

}  // namespace

SparseTensor SparseTensor::select(int dim, std::int64_t position, Copy copy) const {
  const Call call{"select"};
  dim = call.dimension(dim, ndim());
  position = call.position(position, shape_, dim);
  if (copy == Copy::never && !has_view(*this, dim)) {
    call.fail("copy=False, but the values along dimension ", dim, " of this ", layout(),
              " tensor of shape ", shape_, " are not evenly spaced");
  }
  const SparseTensor part = selected(*this, dim, position);
  const bool view = copy == Copy::never || (copy == Copy::by_rule && is_view_by_rule(*this, dim));
  return view ? part : detached(part, *this);
}

SparseTensor index_select(const SparseTensor& a, int dim, const Array& index,
                          const SparseOutOptions& options) {
  const Call call{"index_select"};
  dim = call.dimension(dim, a.ndim());
  call.expect_ndim("index", at_least_1d(index), 1);
  const auto checked = CheckedIndex::into_dimension(call, at_least_1d(index), a.shape(), dim);
  return deliver(call, take_slices(a, dim, checked.values), options.out);
}

Array SparseTensor::diagonal(std::int64_t offset) const {
  const Geometry& geometry = pattern_->geometry();
  expect_matrix(Call{"diagonal"}, geometry);
  const int last = geometry.batch_dim();
  const std::int64_t rows = shape_[last];
  const std::int64_t columns = shape_[last + 1];
  offset = std::clamp(offset, -rows, columns);
  const std::int64_t first_row = std::max<std::int64_t>(-offset, 0);
  const std::int64_t first_column = std::max<std::int64_t>(offset, 0);
  const Dims shape = geometry.batch() + Dims{std::min(rows - first_row, columns - first_column)};

  const Coordinates places = delinearize(arange(volume(shape)), shape);
  const Coordinates matrix{shifted(places[last], first_row, rows),
                           shifted(places[last], first_column, columns)};
  return values_at(*this, {places.first(last) + matrix, volume(shape)})
      .reshape(shape + dense_shape_of(*this));
}

}  // namespace sprat
