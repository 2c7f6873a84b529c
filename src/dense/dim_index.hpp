#pragma once

#include "core/call.hpp"
#include "dense/index.hpp"
#include "kernels/views.hpp"

namespace sprat {

/// PyTorch gathers and scatters a 0-d array as one of shape (1).
inline Array at_least_1d(const Array& array) {
  return array.ndim() == 0 ? array.expand({1}) : array;
}

/// The index of a gather from `x`, or a scatter into it, with its shape checked.
/// An expanded index is read once, however far it is expanded.
class DimIndex {
 public:
  /// Both arrays have at least one dimension, and `dim` counts from the front.
  DimIndex(const Call& call, const Array& index, const Array& x, int dim);

  const Dims& shape() const noexcept { return shape_; }
  kernels::StridedIndex strided() const;

  /// Whether it varies along `dim` alone, and names whole slices of `x`.
  bool names_rows() const noexcept { return names_rows_; }

  /// Checks the values. If it `names_rows()`, the result serves as a 1-d index.
  CheckedIndex checked() const {
    return CheckedIndex::into_dimension(call_, distinct_, x_shape_, dim_);
  }

 private:
  Call call_;
  Dims x_shape_;
  int dim_;
  Dims shape_;
  Array distinct_;  // contiguous, with size 1 in each dimension that is expanded
  bool names_rows_;
};

}  // namespace sprat
