#pragma once

#include <cstdint>
#include <string_view>

#include "core/call.hpp"
#include "sparse/format/coordinates.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

/// The checked shapes of `a @ b`, in which a vector is one row on the left or one column on the
/// right.
struct ProductShape {
  ProductShape(const Call& call, const Dims& a, const Dims& b);

  Dims full() const { return batch + Dims{rows, columns}; }
  /// Without the dimension that a vector was given.
  Dims result() const;

  /// An operand as a matrix, or a batch of them.
  Array left(const Array& a) const;
  Array right(const Array& b) const;
  SparseTensor left(const SparseTensor& a) const;
  SparseTensor right(const SparseTensor& b) const;

  Dims batch;
  std::int64_t rows;
  std::int64_t inner;
  std::int64_t columns;
  bool left_is_vector;
  bool right_is_vector;
};

/// The shape of an operand of a product, which has no dense dimensions if it is sparse.
const Dims& factor_shape(const Call& call, std::string_view name, const SparseTensor& operand);
inline const Dims& factor_shape(const Call& /*call*/, std::string_view /*name*/,
                                const Array& operand) {
  return operand.shape();
}

template <class A, class B>
ProductShape product_shape(const Call& call, const A& a, const B& b) {
  return {call, factor_shape(call, "a", a), factor_shape(call, "b", b)};
}

/// For each element, its row in `operand`, a stack of matrices that broadcasts to their batch.
/// `dim` is the dimension of the elements that names a row.
Array rows_in_stack(const Points& elements, int dim, const Dims& operand);

}  // namespace sprat
