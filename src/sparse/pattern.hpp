#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "sparse/arrangement.hpp"
#include "sparse/geometry.hpp"

namespace sprat {

/// A sparse tensor's indices: immutable, and shared by every tensor derived from it.
///
/// Its *elements* are the scalars' positions in storage order: each entry, or each part of each
/// block. What is derived from them is built on first use, from any thread, and kept.
class Pattern {
 public:
  /// Takes contiguous arrays of one index dtype, in flat form, which nothing writes to again.
  /// `indptr` is empty for COO.
  Pattern(Geometry geometry, const Array& indptr, const Array& indices);

  const Geometry& geometry() const noexcept { return geometry_; }
  const Array& indptr() const noexcept;
  const Array& indices() const noexcept;
  std::int64_t nnz() const noexcept { return indices().shape().back(); }
  std::int64_t elements() const noexcept { return nnz() * geometry_.block[0] * geometry_.block[1]; }

  /// The position of every element: one array for each batch and sparse dimension.
  std::vector<Array> coordinates() const;

  /// The elements as CSR, CSC or coalesced COO. CSR as CSC is the kept transpose.
  const Arrangement& arranged(Layout layout) const;

  /// With the last two dimensions swapped. A compressed pattern shares all that it keeps with it.
  Pattern transposed() const;

 private:
  struct Storage;

  DType coordinate_dtype() const;

  Geometry geometry_;
  std::shared_ptr<const Storage> storage_;
};

/// A tensor on a new pattern. See `Pattern`'s constructor.
SparseTensor make_tensor(Geometry geometry, const Array& indptr, const Array& indices,
                         Array values);

/// The tensor's values with one row for each element: (elements, *dense).
Array element_values(const SparseTensor& tensor);

}  // namespace sprat
