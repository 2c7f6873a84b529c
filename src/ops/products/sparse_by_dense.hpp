// Products of one sparse and one dense operand.
#pragma once

#include <optional>

#include "core/call.hpp"
#include "ops/products/shape.hpp"
#include "sprat/reduce.hpp"

namespace sprat {

/// All of it is checked, but for `out`.
struct SparseByDense {
  const ProductShape& shape;
  DType dtype;
  Reduce reduce = Reduce::sum;  ///< Dense @ sparse takes only a sum.
  bool with_arg = false;
  /// For a sum: the result is `beta * initial + alpha * product`. `initial` broadcasts.
  std::optional<Array> initial = {};
  Scalar beta = 1;
  Scalar alpha = 1;
  const std::optional<Array>& out;
  DType arg_dtype = DType::int64;
};

WithArg multiply(const Call& call, const SparseTensor& a, const Array& b, const SparseByDense& job);
WithArg multiply(const Call& call, const Array& a, const SparseTensor& b, const SparseByDense& job);

}  // namespace sprat
