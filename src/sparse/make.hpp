#pragma once

#include "sparse/pattern.hpp"

namespace sprat {

SparseTensor without_entries(const Geometry& geometry, const Dims& dense, DType dtype,
                             DType index_dtype);

/// The tensor itself, sorted or not, unless some of its entries share a position.
SparseTensor without_duplicates(const SparseTensor& tensor);

}  // namespace sprat
