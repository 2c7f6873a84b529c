// SpMV with the transpose of a compressed matrix, which is read as it lies:
//
//   out[target[p]] = the sum over the entries p of each line g of weight[p] * x[g]
#pragma once

#include "sprat/array.hpp"

namespace sprat::kernels {

struct TransposedSpmv {
  // All are contiguous.
  Array offsets;  ///< From 0.
  Array targets;  ///< Of the same dtype.
  /// The rest have one dtype, which `takes_transposed`.
  Array weights;
  Array x;
  Array out;
  bool are_distinct = true;  ///< The targets of each line.
};

/// Its sums are made in the result, so that must be wide enough for them.
constexpr bool takes_transposed(DType dtype) noexcept {
  return dtype == DType::float32 || dtype == DType::float64 || dtype == DType::complex64 ||
         dtype == DType::complex128;
}

/// The order of the arithmetic depends on the sizes and the pattern alone.
void transposed_spmv(const TransposedSpmv& job);

}  // namespace sprat::kernels
