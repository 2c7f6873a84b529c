#include "ops/products/shape.hpp"

#include <algorithm>

#include "core/element.hpp"
#include "sparse/select/dimensions.hpp"

namespace sprat {

ProductShape::ProductShape(const Call& call, const Dims& a, const Dims& b)
    : left_is_vector(a.size() == 1), right_is_vector(b.size() == 1) {
  if (a.empty() || b.empty()) call.fail(a.empty() ? "a" : "b", " must have at least one dimension");
  const int a_batch = std::max(a.size() - 2, 0);
  const int b_batch = std::max(b.size() - 2, 0);
  inner = a.back();
  if (b[b_batch] != inner) {
    call.fail("b has shape ", b, ", but its dimension ", b_batch, " must match the ", inner,
              " columns of a");
  }
  batch = call.broadcast(a.first(a_batch), b.first(b_batch));
  rows = left_is_vector ? 1 : a[a_batch];
  columns = right_is_vector ? 1 : b.back();
}

Dims ProductShape::result() const {
  Dims shape = batch;
  if (!left_is_vector) shape.push_back(rows);
  if (!right_is_vector) shape.push_back(columns);
  return shape;
}

Array ProductShape::left(const Array& a) const {
  return left_is_vector ? a.reshape({1, inner}) : a;
}

Array ProductShape::right(const Array& b) const {
  return right_is_vector ? b.reshape({inner, 1}) : b;
}

SparseTensor ProductShape::left(const SparseTensor& a) const {
  return left_is_vector ? unsqueezed(a, 0) : a;
}

SparseTensor ProductShape::right(const SparseTensor& b) const {
  return right_is_vector ? unsqueezed(b, 1) : b;
}

const Dims& factor_shape(const Call& call, std::string_view name, const SparseTensor& operand) {
  if (operand.dense_dim() > 0) {
    call.fail(name, " must be a matrix or a batch of them, but has shape ", operand.shape(),
              " with ", operand.dense_dim(), " dense dimensions");
  }
  return operand.shape();
}

Array rows_in_stack(const Points& elements, int dim, const Dims& operand) {
  const int batch_dim = elements.coordinates.ndim() - 2;
  if (operand.size() == 2) return elements.coordinates[dim];
  const Dims stack =
      Dims::filled(batch_dim + 2 - operand.size(), 1) + operand.first(operand.size() - 1);
  Dims strides = Dims::filled(batch_dim + 2, 0).with(dim, 1);
  for (int d = 0; d < batch_dim; ++d) strides[d] = stack[d] == 1 ? 0 : volume(stack.after(d + 1));
  return offsets_of(elements.coordinates, elements.count, strides, 0,
                    index_dtype_for(volume(stack)));
}

}  // namespace sprat
