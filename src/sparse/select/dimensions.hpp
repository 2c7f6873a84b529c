// Adding and stretching dimensions. A result may share its operand's values.
#pragma once

#include "sparse/format/pattern.hpp"

namespace sprat {

/// With a new dimension of size 1 at `dim`. One between a compressed tensor's rows and columns
/// makes it COO.
SparseTensor unsqueezed(const SparseTensor& a, int dim);

/// With leading dimensions of size 1, up to `ndim` in all.
SparseTensor with_rank(const SparseTensor& a, int ndim);

/// Repeated along each dimension that broadcasts to `shape`.
SparseTensor broadcast_to(const SparseTensor& a, const Dims& shape);

}  // namespace sprat
