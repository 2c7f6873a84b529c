#pragma once

#include "sparse/format/pattern.hpp"

namespace sprat {

SparseTensor without_entries(const Geometry& geometry, const Dims& dense, DType dtype,
                             DType index_dtype);

}  // namespace sprat
