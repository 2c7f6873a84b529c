// Operations on a compressed matrix as SciPy holds it. A line's indices may be in any order and may
// repeat, and its owner may change them between calls. So each call checks what it relies on, and
// keeps nothing.
#pragma once

#include <cstdint>

#include "sprat/array.hpp"

namespace sprat::foreign {

/// The arrays are 1-d and contiguous. The first two have one dtype, and the last two one size.
struct Lines {
  Array indptr;
  Array indices;
  Array values;
  std::int64_t extent;  ///< Of the dimension that the indices are in.

  std::int64_t count() const { return indptr.numel() - 1; }
};

/// Whether the indices are in range, and rise strictly along each line.
bool is_canonical(const Lines& a);

/// `out = a.T @ x`, for contiguous vectors of the values' dtype.
void transposed_spmv(const Lines& a, const Array& x, const Array& out);

/// `a @ b`, for values of one dtype. The result is canonical, and its offsets are int64.
Lines multiply(const Lines& a, const Lines& b);

// These only move values, which are int32 or int64. Entries at one position keep their order.

Lines transpose(const Lines& a);
Lines select(const Lines& a, const Array& lines);
/// In place.
void sort(const Lines& a);

}  // namespace sprat::foreign
