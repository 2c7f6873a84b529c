// Reading a sparse tensor, or a dense array, at given points.
#pragma once

#include "sparse/format/pattern.hpp"

namespace sprat {

/// A fresh array of shape (count, *dense), with zeros where nothing is stored. The points have a
/// coordinate for each batch and sparse dimension.
Array values_at(const SparseTensor& tensor, const Points& points);

/// The same, along the leading dimensions of an array with any strides. Those of size 1 broadcast.
Array values_at(const Array& dense, const Points& points);

/// `x`, which broadcasts, at each element of `mask`: a fresh array in the shape of its values.
Array values_on(const Array& x, const SparseTensor& mask);
Array values_on(const SparseTensor& x, const SparseTensor& mask);

}  // namespace sprat
