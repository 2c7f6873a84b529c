// A binary operation on two checked operands of any form, with the result in a given dtype.
#pragma once

#include <optional>

#include "core/call.hpp"
#include "kernels/map/binary.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

struct Combination {
  kernels::Binary op;
  DType dtype;
  Scalar first_factor = 1;  ///< For `add`, as is the next.
  Scalar second_factor = 1;
};

/// `dtype`, which must not be complex.
DType expect_ordered(const Call& call, DType dtype);

/// A fresh array, from two of one shape and of that dtype, or from one and a number.
Array combine(const Combination& how, const Array& x, const Array& y);
Array combine(const Combination& how, const Array& x, Scalar y);

/// On the union of the patterns, or for `mul` on their intersection. They broadcast to `shape`.
SparseTensor combine(const Combination& given, const SparseTensor& a, const SparseTensor& b,
                     const Dims& shape);

/// A dense result, with the sparse operand's zeros counted.
Array combine(const Call& call, const Combination& how, const SparseTensor& a, const Array& b,
              const std::optional<Array>& out);

/// Zero times a factor that is not finite would be NaN. So this moves such a factor into the
/// tensor.
void absorb_if_infinite(Scalar& factor, SparseTensor& tensor);

}  // namespace sprat
