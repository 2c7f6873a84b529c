#pragma once

#include "ops/products/shape.hpp"

namespace sprat {

/// Sparse @ sparse, of checked operands that are cast to `dtype`. The result has the layout of `a`
/// and the wide dtype.
SparseTensor multiply_sparse(const SparseTensor& a, const SparseTensor& b,
                             const ProductShape& shape, DType dtype);

}  // namespace sprat
