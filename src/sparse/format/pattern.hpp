#pragma once

#include <cstdint>
#include <memory>

#include "sparse/format/arrangement.hpp"
#include "sparse/format/coordinates.hpp"
#include "sparse/format/geometry.hpp"

namespace sprat {

/// A sparse tensor's indices: immutable, and shared by every tensor derived from it.
///
/// Its *elements* are the scalars' positions in storage order: each entry, or each part of each
/// block. What is derived from them is built on first use, from any thread, and kept.
class Pattern {
 public:
  /// Takes contiguous arrays of one index dtype, in flat form, which nothing writes to again.
  /// `indptr` is empty for COO, the one layout that may be in any `order`.
  Pattern(Geometry geometry, const Array& indptr, const Array& indices,
          Order order = Order::canonical);

  const Geometry& geometry() const noexcept { return geometry_; }
  const Array& indptr() const noexcept;
  const Array& indices() const noexcept;
  std::int64_t nnz() const noexcept { return indices().shape().back(); }
  std::int64_t elements() const noexcept { return nnz() * geometry_.block[0] * geometry_.block[1]; }
  /// What was known when it was made.
  Order order() const noexcept;

  /// Whether it reads the very same arrays in the same way.
  bool is(const Pattern& other) const noexcept;

  /// The position of every element, in each batch and sparse dimension.
  Coordinates coordinates() const;

  /// The elements as CSR, CSC or coalesced COO, or a blocked pattern's blocks as BSR or BSC.
  /// CSR as CSC is the kept transpose.
  const Arrangement& arranged(Layout layout) const;

  /// `kernels::find_shifts` of a compressed pattern's own lines, or null. Finding them costs as
  /// much as a product, so the first caller gets null too.
  const bool* shifts() const;

  /// With the last two dimensions swapped. It shares or keeps all that is derived from that.
  Pattern transposed() const;

 private:
  struct Storage;

  Geometry geometry_;
  std::shared_ptr<const Storage> storage_;
};

/// A tensor on a new pattern. See `Pattern`'s constructor.
SparseTensor make_tensor(Geometry geometry, const Array& indptr, const Array& indices, Array values,
                         Order order = Order::canonical);

inline const Geometry& geometry_of(const SparseTensor& tensor) noexcept {
  return tensor.pattern().geometry();
}

inline Points points_of(const Pattern& pattern) {
  return {pattern.coordinates(), pattern.elements()};
}

inline Dims dense_shape_of(const SparseTensor& tensor) {
  return tensor.shape().after(geometry_of(tensor).ndim());
}

/// The dimension of the values that a dense dimension of the tensor is.
inline int value_dim(const SparseTensor& tensor, int dim) noexcept {
  return dim - tensor.ndim() + tensor.values().ndim();
}

/// The tensor's values with one row for each element: (elements, *dense). And the way back.
Array element_values(const SparseTensor& tensor);
SparseTensor with_element_values(const SparseTensor& tensor, const Array& values);

/// A tensor with blocks as one without, on the grid of those blocks, which are its first two dense
/// dimensions. Any other tensor is its own grid.
SparseTensor as_grid(const SparseTensor& tensor);
/// The way back, for a grid that was made from one of that `layout`.
SparseTensor from_grid(const SparseTensor& grid, Layout layout);

}  // namespace sprat
