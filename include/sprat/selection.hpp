// Taking sparse tensors apart, and joining them. Every result is a copy.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "sprat/array.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

/// The slices of `a` along `dim` that the 1-d `index` names, in the same layout.
/// Along a sparse dimension, BSR and BSC give CSR and CSC, and COO is coalesced.
SparseTensor index_select(const SparseTensor& a, int dim, const Array& index,
                          const SparseOutOptions& options = {});

/// Python's `start:stop:step`, `...` and `None`.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};
struct Ellipsis {};
struct NewAxis {};

/// An `Array` holds positions, or is a bool mask.
using Subscript = std::variant<std::int64_t, Slice, Array, Ellipsis, NewAxis>;

/// Python's `a[...]`, by NumPy's rules.
///
/// The result is dense if positions, or index arrays that pick points, take every sparse dimension.
/// It keeps the layout if both of a matrix's dimensions stay in place, though a cut through blocks
/// gives CSR or CSC. Otherwise it is COO.
std::variant<SparseTensor, Array> subscript(const SparseTensor& a,
                                            const std::vector<Subscript>& subscripts);

/// The matrix's elements on and below, or on and above, the diagonal that is `offset` above the
/// main one. BSR and BSC give CSR and CSC.
SparseTensor tril(const SparseTensor& a, std::int64_t offset = 0);
SparseTensor triu(const SparseTensor& a, std::int64_t offset = 0);

// The tensors to be joined may differ in layout and dtype. The result has the first one's layout,
// without its blocks if they do not divide every shape.

/// Along any dimension.
SparseTensor cat(const std::vector<SparseTensor>& tensors, int dim = 0);
/// Along a new dimension. One that comes between a matrix's rows and columns gives COO.
SparseTensor stack(const std::vector<SparseTensor>& tensors, int dim = 0);
/// The matrices along a diagonal. Their batch and dense dimensions agree.
SparseTensor block_diag(const std::vector<SparseTensor>& tensors);

}  // namespace sprat
