#include "math/sampled_product.hpp"

#include <algorithm>

#include "core/element.hpp"
#include "dense/cast.hpp"
#include "dense/rows.hpp"
#include "kernels/index_scan.hpp"
#include "kernels/map_binary.hpp"
#include "kernels/paired_dot.hpp"
#include "kernels/paired_sparse_dot.hpp"
#include "math/product_shape.hpp"
#include "math/row_stack.hpp"
#include "math/scalars.hpp"
#include "sparse/dimensions.hpp"
#include "sparse/entries.hpp"
#include "sparse/output.hpp"
#include "sprat/products.hpp"

namespace sprat {
namespace {

// With size 1 in each batch dimension along which it is only broadcast.
Array distinct_matrices(Array stack) {
  for (int d = 0; d < stack.ndim() - 2; ++d) {
    if (stack.strides()[d] == 0 && stack.size(d) > 1) stack = stack.narrow(d, 0, 1);
  }
  return stack;
}

// An operand as one stack of rows, and the row of it that each element names.
class Side {
 public:
  Side(const Points& elements, int dim, const Array& given)
      : stack_(distinct_matrices(given)),
        rows_(stack_.reshape({volume(stack_.shape().first(stack_.ndim() - 1)), stack_.size(-1)}),
              0),
        index_(rows_in_stack(elements, dim, stack_.shape())) {}

  kernels::DotOperand operand() const {
    return {rows_.rows(), index_, looks_sorted() ? 0 : stack_.nbytes()};
  }

 private:
  // As the rows of CSR are, which the hardware then fetches in good time by itself.
  bool looks_sorted() const {
    constexpr std::int64_t kSample = 256;
    const std::int64_t count = std::min(index_.numel(), kSample);
    return kernels::summarize(index_.narrow(0, (index_.numel() - count) / 2, count)).sorted();
  }

  Array stack_;
  Folded rows_;
  Array index_;
};

Array products_at(const Points& elements, const Array& a, const Array& b, DType dtype) {
  return sampled_dots(elements, cast_operand(a, dtype), cast_operand(b, dtype).transpose(-1, -2));
}

Array products_at(const Points& elements, const SparseTensor& a, const SparseTensor& b,
                  DType dtype) {
  const int rows = elements.coordinates.ndim() - 2;
  RowStack left = RowStack::of(a, dtype);
  RowStack right = RowStack::of(b.T(), dtype);
  const Array a_rows = left.find({elements.coordinates.without(rows + 1), elements.count});
  const Array b_rows = right.find({elements.coordinates.without(rows), elements.count});
  Array dots = Array::empty({elements.count}, wide_dtype(dtype));
  kernels::paired_sparse_dot(left.rows, a_rows, right.rows, b_rows, dots);
  return dots;
}

template <class Operand>
SparseTensor add_samples(const SparseTensor& c, const Operand& a, const Operand& b,
                         const SparseAddmmOptions& options) {
  const Call call{"sampled_addmm"};
  if (a.ndim() < 2 || b.ndim() < 2) {
    call.fail("a and b must be matrices, but have shapes ", a.shape(), " and ", b.shape());
  }
  const ProductShape product = product_shape(call, a, b);
  const Dims& own = factor_shape(call, "c", c);
  const Dims shape = call.broadcast(own.first(std::max(own.size() - 2, 0)), product.batch) +
                     Dims{product.rows, product.columns};
  call.expect_broadcasts("c", own, "the product", shape);
  const DType dtype = promote(c.dtype(), promote(a.dtype(), b.dtype()));
  const Scalar beta = checked_factor(call, "beta", options.beta, dtype);
  const Scalar alpha = checked_factor(call, "alpha", options.alpha, dtype);

  const SparseTensor mask = broadcast_to(canonical(c), shape);
  const Array values = products_at(points_of(mask.pattern()), a, b, dtype);
  if (!equals(beta, 0)) {
    const Array start = element_values(mask).astype(dtype).astype(values.dtype()).contiguous();
    kernels::map_binary(
        {kernels::Binary::add, {start}, kernels::Operand{values}, alpha, beta, values});
  } else if (!equals(alpha, 1)) {
    kernels::map_binary({.op = kernels::Binary::mul, .x = {values}, .y = alpha, .out = values});
  }
  return deliver(call, with_element_values(mask, values.astype(dtype)), options.out);
}

}  // namespace

Array sampled_dots(const Points& elements, const Array& a, const Array& b) {
  Array dots = Array::empty({elements.count}, wide_dtype(a.dtype()));
  if (elements.count == 0) return dots;
  const int rows = elements.coordinates.ndim() - 2;
  const Side left{elements, rows, a};
  const Side right{elements, rows + 1, b};
  kernels::paired_dot({.dtype = a.dtype(),
                       .heads = 1,
                       .width = a.size(-1),
                       .a = left.operand(),
                       .b = right.operand(),
                       .out = dots.mutable_data(),
                       .wide_out = true});
  return dots;
}

SparseTensor sampled_addmm(const SparseTensor& c, const Array& a, const Array& b,
                           const SparseAddmmOptions& options) {
  return add_samples(c, a, b, options);
}

SparseTensor sampled_addmm(const SparseTensor& c, const SparseTensor& a, const SparseTensor& b,
                           const SparseAddmmOptions& options) {
  return add_samples(c, a, b, options);
}

}  // namespace sprat
