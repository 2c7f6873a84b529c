// The gradients of sparse @ dense. They are worked out in the wide dtype, for the coalesced tensor
// and the whole batch, and are then summed back to the operands as they were given.
#include <algorithm>
#include <array>
#include <optional>

#include "core/element.hpp"
#include "dense/cast.hpp"
#include "indexing/reduce_by_group.hpp"
#include "indexing/statistics.hpp"
#include "kernels/map_unary.hpp"
#include "kernels/tabulate.hpp"
#include "math/combine.hpp"
#include "math/product_shape.hpp"
#include "math/sampled_product.hpp"
#include "sparse/dimensions.hpp"
#include "sparse/entries.hpp"
#include "sprat/products.hpp"

namespace sprat {
namespace {

using kernels::Binary;

constexpr Call kCall{"matmul_backward"};

struct Problem {
  SparseTensor a;  // canonical
  Array b;         // (..., inner, columns)
  Array grad;      // (*batch, rows, columns)
  bool needs_a;
  bool needs_b;

  Dims batch() const { return grad.shape().first(grad.ndim() - 2); }
};

struct Gradients {
  Array a;  // one for each element
  Array b;  // perhaps for the whole batch
};

Array conjugated(const Array& x) {
  if (kind_of(x.dtype()) != Kind::complex) return x;
  Array result = x.copy();
  kernels::map_unary(Unary::conj, result, result);
  return result;
}

Array times(const Array& x, const Array& y) { return combine({Binary::mul, x.dtype()}, x, y); }

Array sum_by(const Array& index, std::int64_t size, const Array& src) {
  const Grouping groups{CheckedIndex{kCall, "an index", index, size}};
  return reduce_by_group({.groups = groups, .reduce = Reduce::sum, .src = src, .dim = 0});
}

Array sum_to(Array x, const Dims& shape) {
  const Dims padded = Dims::filled(x.ndim() - shape.size(), 1) + shape;
  for (int d = 0; d < x.ndim(); ++d) {
    if (x.size(d) == padded[d]) continue;
    const Grouping whole{Array::of<std::int64_t>({0, x.size(d)})};
    x = reduce_by_group({.groups = whole, .reduce = Reduce::sum, .src = x, .dim = d});
  }
  return x.reshape(shape);
}

// The elements of `a`, each once for every member of the batch that it takes part in.
class Uses {
 public:
  explicit Uses(const Problem& problem) : elements_(problem.a.pattern().elements()) {
    const SparseTensor& a = problem.a;
    const Dims shape = problem.batch() + a.shape().after(a.ndim() - 2);
    if (shape == a.shape()) {
      points = points_of(a.pattern());
      return;
    }
    const Entries repeated =
        Entries::of(broadcast_to(with_element_values(a, arange(elements_)), shape));
    points = repeated.points();
    of_ = repeated.values.contiguous();
  }

  Array spread(const Array& by_element) const { return of_ ? take(by_element, *of_) : by_element; }
  Array gathered(const Array& by_use) const {
    return of_ ? sum_by(*of_, elements_, by_use) : by_use;
  }

  Points points;

 private:
  std::int64_t elements_;
  std::optional<Array> of_;
};

// For each element, how many its row has.
Array row_lengths(const SparseTensor& a) {
  const Array rows = rows_in_stack(points_of(a.pattern()), a.ndim() - 2, a.shape());
  const kernels::Indices offsets = a.pattern().arranged(Layout::csr).indptr;
  return kernels::map_indices(rows, index_dtype_for(rows.numel()),
                              [=](std::int64_t row) { return offsets[row + 1] - offsets[row]; })
      .astype(a.dtype());
}

Gradients of_sum(const Problem& problem, bool is_mean) {
  const SparseTensor& a = problem.a;
  const Array lengths = is_mean ? row_lengths(a) : Array{};
  const auto shared_out = [&](const Array& by_element) {
    return is_mean ? combine({Binary::div, a.dtype()}, by_element, lengths) : by_element;
  };
  Gradients result;
  if (problem.needs_a) {
    const Uses uses{problem};
    result.a =
        shared_out(uses.gathered(sampled_dots(uses.points, problem.grad, conjugated(problem.b))));
  }
  if (problem.needs_b) {
    result.b =
        matmul(with_element_values(a, shared_out(conjugated(element_values(a)))).T(), problem.grad);
  }
  return result;
}

// An empty row's arg is one past the elements, and what it sends goes to one more slot, which is
// cut off.
Gradients of_extreme(const Problem& problem, const Array& arg) {
  const SparseTensor& a = problem.a;
  const Array& grad = problem.grad;
  const std::int64_t elements = a.pattern().elements();
  const std::int64_t inner = a.size(-1);
  const Array columns = a.pattern().coordinates()[a.ndim() - 1];
  const Array winners = arg.reshape({arg.numel()});
  const auto of_winners = [&](const Array& by_element, std::int64_t if_none, DType dtype) {
    return take(concatenate(std::array{by_element, Array::of({if_none})}, 0, dtype), winners)
        .reshape(arg.shape());
  };
  const Dims full = problem.batch() + Dims{inner, grad.size(-1)};

  Gradients result;
  if (problem.needs_a) {
    const Array met = gather(problem.b.expand(full), -2, of_winners(columns, 0, columns.dtype()));
    result.a = sum_by(winners, elements + 1, times(grad, met).reshape(winners.shape()))
                   .narrow(0, 0, elements);
  }
  if (problem.needs_b) {
    const Array sums = Array::zeros(full.with(full.size() - 2, inner + 1), a.dtype());
    scatter_add(sums, -2, of_winners(columns, inner, index_dtype_for(inner)),
                times(grad, of_winners(element_values(a), 0, a.dtype())), {.out = sums});
    result.b = sums.narrow(-2, 0, inner).contiguous();
  }
  return result;
}

// Workspace: a few arrays of entries x columns.
Gradients of_product(const Problem& problem) {
  const Uses uses{problem};
  const int rows = problem.grad.ndim() - 2;
  const std::int64_t columns = problem.grad.size(-1);
  const auto flat = [&](const Array& stack) {
    return stack.reshape({stack.numel() / columns, columns});
  };
  const Array grad = flat(problem.grad);
  const Array b = conjugated(flat(problem.b));
  const Array grad_rows = rows_in_stack(uses.points, rows, problem.grad.shape());
  const Array b_rows = rows_in_stack(uses.points, rows + 1, problem.b.shape());

  const Array factors = take(b, b_rows);
  const Array weights = uses.spread(conjugated(element_values(problem.a)))
                            .reshape({uses.points.count, 1})
                            .expand(factors.shape())
                            .contiguous();
  const Grouping by_row{CheckedIndex{kCall, "an index", grad_rows, grad.size(0)}};
  const Array pulls =
      times(products_of_others({by_row, times(weights, factors), 0}), take(grad, grad_rows));

  Gradients result;
  if (problem.needs_a) {
    result.a = uses.gathered(
        sum_to(times(pulls, factors), {uses.points.count, 1}).reshape({uses.points.count}));
  }
  if (problem.needs_b)
    result.b = sum_by(b_rows, b.size(0), times(pulls, weights)).reshape(problem.b.shape());
  return result;
}

// The winners, as elements of the canonical tensor.
Array checked_arg(const Array& arg, const SparseTensor& given, const ProductShape& shape) {
  if (arg.shape() != shape.result()) {
    kCall.fail("arg has shape ", arg.shape(), ", but the product has shape ", shape.result());
  }
  const std::int64_t elements = given.pattern().elements();
  const Array winners = CheckedIndex{kCall, "arg", arg.reshape({arg.numel()}), elements + 1}.values;
  if (given.is_coalesced()) return winners.reshape(shape.full());
  const Arrangement& sorted = given.pattern().arranged(Layout::coo);
  const std::array parts{sorted.entry_of_elements(), Array::of({sorted.entries()})};
  return take(concatenate(parts, 0, DType::int64), winners).reshape(shape.full());
}

Gradients solve(const Problem& problem, const SparseTensor& a, const Array& b,
                const ProductShape& shape, const MatmulBackwardOptions& options) {
  const std::int64_t elements = problem.a.pattern().elements();
  if (elements == 0 || problem.grad.numel() == 0) {
    return {Array::zeros({elements}, problem.a.dtype()),
            Array::zeros(problem.b.shape(), problem.a.dtype())};
  }
  if (options.reduce == Reduce::prod) return of_product(problem);
  if (options.reduce <= Reduce::mean) return of_sum(problem, options.reduce == Reduce::mean);
  const Array arg = options.arg ? *options.arg : matmul_with_arg(a, b, {options.reduce}).arg;
  return of_extreme(problem, checked_arg(arg, a, shape));
}

}  // namespace

MatmulGradients matmul_backward(const Array& grad, const SparseTensor& a, const Array& b,
                                const MatmulBackwardOptions& options) {
  const ProductShape shape = product_shape(kCall, a, b);
  if (grad.shape() != shape.result()) {
    kCall.fail("grad has shape ", grad.shape(), ", but the product has shape ", shape.result());
  }
  const DType dtype = promote(grad.dtype(), promote(a.dtype(), b.dtype()));
  if (kind_of(dtype) < Kind::floating) kCall.fail<DTypeError>(dtype, " values have no gradient");
  kCall.expect_reducible(options.reduce, dtype, options.arg.has_value());

  const DType wide = wide_dtype(dtype);
  const Problem problem{shape.left(canonical(a).astype(wide)), cast_operand(shape.right(b), wide),
                        cast_operand(grad, wide).reshape(shape.full()), options.needs_a,
                        options.needs_b};
  const Gradients gradients = solve(problem, a, b, shape, options);

  MatmulGradients result;
  if (options.needs_a) {
    // Duplicates mean their sum, so each has the gradient of that.
    const Array values =
        a.is_coalesced() ? gradients.a
                         : take(gradients.a, a.pattern().arranged(Layout::coo).entry_of_elements());
    result.a = with_element_values(a, values.astype(dtype));
  }
  if (options.needs_b)
    result.b = sum_to(gradients.b, problem.b.shape()).reshape(b.shape()).astype(dtype);
  return result;
}

}  // namespace sprat
