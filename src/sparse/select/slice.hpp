// Parts of a tensor along one dimension, with the arguments already checked. A result may share its
// operand's values.
#pragma once

#include <cstdint>

#include "sparse/format/pattern.hpp"

namespace sprat {

/// `count` positions, from `start` and `step` apart.
struct Steps {
  std::int64_t start;
  std::int64_t count;
  std::int64_t step = 1;
};

/// A cut through blocks gives CSR or CSC. The cost does not follow `count`, which may be huge.
SparseTensor slice(const SparseTensor& a, int dim, Steps steps);

/// `index_select`, for a contiguous index.
SparseTensor take_slices(const SparseTensor& a, int dim, const Array& index);

/// `part`, with values of its own if it shares those of `whole`.
SparseTensor detached(const SparseTensor& part, const SparseTensor& whole);

}  // namespace sprat
