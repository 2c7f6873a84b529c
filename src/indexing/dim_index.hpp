#pragma once

#include <optional>

#include "core/call.hpp"
#include "indexing/index.hpp"
#include "kernels/views.hpp"

namespace sprat {

/// PyTorch gathers and scatters a 0-d array as one of shape (1).
inline Array at_least_1d(const Array& array) {
  return array.ndim() == 0 ? array.expand({1}) : array;
}

/// The index of a gather from `x`, or a scatter into it, with its shape and values checked.
/// An expanded index is read once, however far it is expanded.
class DimIndex {
 public:
  /// Both arrays have at least one dimension, and `dim` counts from the front.
  DimIndex(const Call& call, const Array& index, const Array& x, int dim);

  const Dims& shape() const noexcept { return shape_; }
  kernels::StridedIndex strided() const;

  /// The index as a 1-d one, if it varies along `dim` alone and names whole slices of `x`.
  const CheckedIndex* rows() const noexcept { return names_rows_ ? &distinct_ : nullptr; }

 private:
  Dims shape_;
  CheckedIndex distinct_;  // with size 1 in each dimension that is expanded
  bool names_rows_;
};

}  // namespace sprat
