// The form that every layout can be put into and made from.
#pragma once

#include <cstdint>

#include "dense/cast.hpp"
#include "sparse/format/coordinates.hpp"
#include "sparse/format/match.hpp"
#include "sparse/format/pattern.hpp"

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

/// The tensor itself, sorted or not, unless some of its entries share a position.
inline SparseTensor without_duplicates(const SparseTensor& tensor) {
  const bool has_some =
      tensor.layout() == Layout::coo && tensor.pattern().arranged(Layout::coo).duplicates;
  return has_some ? tensor.coalesce() : tensor;
}

/// `map(tensor)`, for a map that is linear and so need not coalesce. But duplicates that have
/// become infinite could add up to NaN where their sum would not, so then it does.
template <class Map>
SparseTensor linearly(const SparseTensor& tensor, const Map& map) {
  SparseTensor result = map(tensor);
  if (result.pattern().order() == Order::canonical || all_finite(result.values())) return result;
  return map(without_duplicates(tensor));
}

}  // namespace sprat
