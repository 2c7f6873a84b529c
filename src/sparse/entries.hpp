// The form that every layout can be put into and made from.
#pragma once

#include <cstdint>

#include "sparse/coordinates.hpp"
#include "sparse/match.hpp"
#include "sparse/pattern.hpp"

namespace sprat {

/// A list of elements, no two of which share a position, in any order.
struct Entries {
  /// Coalesced, and perhaps sharing the tensor's values.
  static Entries of(const SparseTensor& tensor);

  std::int64_t count() const { return values.size(0); }
  Points points() const { return {coordinates, count()}; }

  /// With dense dimensions made sparse, until `ndim` are.
  Entries spread(int ndim) const;

  Dims shape;  ///< The batch and sparse dimensions.
  Coordinates coordinates;
  Array values;  ///< (count, *dense).
  DType index_dtype;
};

/// A canonical tensor with fresh values. `target` may leave more dimensions dense, or fewer. Where
/// a block or a dense part has only some of its elements listed, the rest are zeros.
SparseTensor assemble(const Entries& entries, const Geometry& target);

/// `assemble` for a tensor, which is itself the result if it has that geometry.
SparseTensor converted(const SparseTensor& tensor, const Geometry& target);

/// The tensor itself if it is coalesced, and otherwise a copy that is.
inline SparseTensor canonical(const SparseTensor& tensor) {
  return tensor.is_coalesced() ? tensor : tensor.coalesce();
}

}  // namespace sprat
