#include "ops/products/sampled.hpp"

#include <algorithm>
#include <optional>
#include <string_view>

#include "core/element.hpp"
#include "dense/cast.hpp"
#include "dense/rows.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/map/binary.hpp"
#include "kernels/sddmm/sddmm.hpp"
#include "kernels/sddmm/sparse_sddmm.hpp"
#include "ops/elementwise/scalars.hpp"
#include "ops/products/row_stack.hpp"
#include "ops/products/shape.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/output.hpp"
#include "sparse/select/dimensions.hpp"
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

// The dots along the lines of one CSR or CSC matrix, which need no array of each element's line.
Array dots_along_lines(const Pattern& pattern, const Array& a, const Array& b,
                       const std::optional<Array>& added) {
  const bool by_rows = pattern.geometry().axis() == 0;
  const Folded lines{by_rows ? a : b, 0};
  const Array& crossing = by_rows ? b : a;
  const Folded others{crossing, 0};
  Array dots = Array::empty({pattern.nnz()}, wide_dtype(a.dtype()));
  kernels::sddmm({.dtype = a.dtype(),
                  .heads = 1,
                  .width = a.size(-1),
                  .a = {lines.rows(), {}, 0},
                  .b = {others.rows(), pattern.indices(), crossing.nbytes()},
                  .a_runs = pattern.indptr(),
                  .added = added ? added->data() : nullptr,
                  .out = dots.mutable_data(),
                  .wide_out = true});
  return dots;
}

// `beta * start + alpha * products`, in the wide dtype. There is no `start` if `beta` is 0.
struct Blend {
  std::optional<Array> start;
  Scalar beta;
  Scalar alpha;

  bool only_adds() const { return start && equals(beta, 1) && equals(alpha, 1); }

  Array in_place(Array products) const {
    if (start) {
      kernels::map_binary(
          {kernels::Binary::add, {*start}, kernels::Operand{products}, alpha, beta, products});
    } else if (!equals(alpha, 1)) {
      kernels::map_binary(
          {.op = kernels::Binary::mul, .x = {products}, .y = alpha, .out = products});
    }
    return products;
  }
};

Array samples(const Pattern& pattern, const Array& a, const Array& b, DType dtype,
              const Blend& blend) {
  const Array left = cast_operand(a, dtype);
  const Array right = cast_operand(b, dtype).transpose(-1, -2);
  const Geometry& geometry = pattern.geometry();
  if (!geometry.compressed() || geometry.blocked() || geometry.ndim() > 2 || pattern.nnz() == 0)
    return blend.in_place(sampled_dots(points_of(pattern), left, right));
  if (blend.only_adds() && kind_of(dtype) == Kind::floating)
    return dots_along_lines(pattern, left, right, blend.start);
  return blend.in_place(dots_along_lines(pattern, left, right, {}));
}

Array samples(const Pattern& pattern, const SparseTensor& a, const SparseTensor& b, DType dtype,
              const Blend& blend) {
  const Points elements = points_of(pattern);
  const int rows = elements.coordinates.ndim() - 2;
  RowStack left = RowStack::of(a, dtype);
  RowStack right = RowStack::of(b.T(), dtype);
  const Array a_rows = left.find({elements.coordinates.without(rows + 1), elements.count});
  const Array b_rows = right.find({elements.coordinates.without(rows), elements.count});
  Array dots = Array::empty({elements.count}, wide_dtype(dtype));
  kernels::sparse_sddmm(left.rows, a_rows, right.rows, b_rows, dots);
  return blend.in_place(dots);
}

template <class Operand>
SparseTensor add_samples(const Call& call, std::string_view name, const SparseTensor& c,
                         const Operand& a, const Operand& b, const SparseAddmmOptions& options) {
  if (a.ndim() < 2 || b.ndim() < 2) {
    call.fail("a and b must be matrices, but have shapes ", a.shape(), " and ", b.shape());
  }
  const ProductShape product = product_shape(call, a, b);
  const Dims& own = factor_shape(call, name, c);
  const Dims shape = call.broadcast(own.first(std::max(own.size() - 2, 0)), product.batch) +
                     Dims{product.rows, product.columns};
  call.expect_broadcasts(name, own, "the product", shape);
  const DType dtype = promote(c.dtype(), promote(a.dtype(), b.dtype()));
  Blend blend{{},
              checked_factor(call, "beta", options.beta, dtype),
              checked_factor(call, "alpha", options.alpha, dtype)};

  const SparseTensor mask = broadcast_to(canonical(c), shape);
  if (!equals(blend.beta, 0))
    blend.start = element_values(mask).astype(dtype).astype(wide_dtype(dtype)).contiguous();
  const Array values = samples(mask.pattern(), a, b, dtype, blend);
  return deliver(call, with_element_values(mask, values.astype(dtype)), options.out);
}

}  // namespace

Array sampled_dots(const Points& elements, const Array& a, const Array& b) {
  Array dots = Array::empty({elements.count}, wide_dtype(a.dtype()));
  if (elements.count == 0) return dots;
  const int rows = elements.coordinates.ndim() - 2;
  const Side left{elements, rows, a};
  const Side right{elements, rows + 1, b};
  kernels::sddmm({.dtype = a.dtype(),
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
  return add_samples(Call{"sampled_addmm"}, "c", c, a, b, options);
}

SparseTensor sampled_addmm(const SparseTensor& c, const SparseTensor& a, const SparseTensor& b,
                           const SparseAddmmOptions& options) {
  return add_samples(Call{"sampled_addmm"}, "c", c, a, b, options);
}

SparseTensor matmul_masked(const SparseTensor& a, const SparseTensor& b, const SparseTensor& mask,
                           const SparseOutOptions& options) {
  const SparseTensor places =
      mask.with_values(Array::zeros({}, DType::boolean).expand(mask.values().shape()));
  return add_samples(Call{"matmul"}, "mask", places, a, b, {.beta = 0, .out = options.out});
}

}  // namespace sprat
