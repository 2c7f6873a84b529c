#include "sparse/format/geometry.hpp"

#include <algorithm>

namespace sprat {

Geometry Geometry::checked(const Call& call, Layout layout, const Dims& shape,
                           const std::optional<Blocksize>& blocksize) {
  if (layout != Layout::coo && shape.size() < 2) {
    call.fail(layout, " needs two sparse dimensions, but there are ", shape.size());
  }
  if (is_blocked(layout) != blocksize.has_value()) {
    call.fail(layout, blocksize ? " takes no blocksize" : " needs a blocksize");
  }
  Geometry geometry{layout, shape, blocksize.value_or(Blocksize{1, 1})};
  if (geometry.block[0] < 1 || geometry.block[1] < 1) {
    call.fail("blocksize must be positive, but is ", geometry.block_shape());
  }
  if (geometry.fitted(shape) != geometry) {
    call.fail("blocks of shape ", geometry.block_shape(), " do not divide shape ", shape);
  }
  return geometry;
}

Geometry Geometry::unblocked() const {
  if (!blocked()) return *this;
  return {axis() == 0 ? Layout::csr : Layout::csc, shape};
}

Geometry Geometry::grid() const {
  Geometry grid = unblocked();
  for (int d = 0; d < ndim(); ++d) grid.shape[d] /= block_side(d);
  return grid;
}

Geometry Geometry::fitted(const Dims& other_shape) const {
  if (other_shape.size() < 2) return {Layout::coo, other_shape};
  const Geometry other{layout, other_shape, block};
  const bool divides =
      other_shape[other.batch_dim()] % block[0] == 0 && other_shape.back() % block[1] == 0;
  return divides ? other : other.unblocked();
}

bool Geometry::is_outermost(int dim) const {
  if (!compressed()) return volume(shape.first(dim)) == 1;
  return counts_lines(dim) && volume(batch().first(std::min(dim, batch_dim()))) == 1;
}

void expect_matrix(const Call& call, const Geometry& geometry) {
  if (geometry.ndim() < 2)
    call.fail("needs two sparse dimensions, but there are ", geometry.ndim());
}

}  // namespace sprat
