#pragma once

#include <optional>

#include "kernels/spgemm/largest.hpp"
#include "ops/products/shape.hpp"

namespace sprat {

/// Sparse @ sparse, of checked operands that are cast to `dtype`. The result has the layout of `a`
/// and the wide dtype. If only the largest entries are `kept`, it has no blocks.
SparseTensor multiply_sparse(const SparseTensor& a, const SparseTensor& b,
                             const ProductShape& shape, DType dtype,
                             const std::optional<kernels::Largest>& kept = {});

}  // namespace sprat
