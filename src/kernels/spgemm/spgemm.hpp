// The SpGEMM engine, which is sparse @ sparse:
//
//   out[r, :] = sum over the entries p of row r of a of a.values[p] * b[a.indices[p], :]
#pragma once

#include <cstdint>

#include "sprat/array.hpp"

namespace sprat::kernels {

/// Contiguous arrays. The values have a wide dtype.
struct SparseRows {
  Array offsets;
  Array indices;
  Array values;
  bool is_canonical = true;  ///< Whether the indices rise strictly along each row.
};

/// The operands' dtypes agree, and the indices of `b` are below `columns`. The result is canonical,
/// and its offsets are int64. Its sums run in the order of `a`'s entries. It throws
/// `std::bad_alloc`, before the arithmetic, if the result cannot fit in memory.
SparseRows spgemm(const SparseRows& a, const SparseRows& b, std::int64_t columns);

}  // namespace sprat::kernels
