// The gradients of sparse @ dense. They are worked out in the wide dtype, for the coalesced tensor
// and the whole batch, and are then summed back to the operands as they were given.
#include <array>
#include <optional>

#include "core/element.hpp"
#include "dense/cast.hpp"
#include "dense/rows.hpp"
#include "kernels/index/tabulate.hpp"
#include "kernels/spmm/vjp.hpp"
#include "ops/gradients/steps.hpp"
#include "ops/products/sampled.hpp"
#include "ops/products/shape.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/select/dimensions.hpp"
#include "sprat/gradients.hpp"
#include "sprat/products.hpp"

namespace sprat {
namespace {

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
    return of_ ? aggregate(by_use, *of_, {.size = elements_}) : by_use;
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
    return is_mean ? divided(by_element, lengths) : by_element;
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

// For one real matrix of each, in one pass over the kept transpose, which `engine` makes.
template <class Engine>
Gradients by_columns(const Problem& problem, const Engine& engine) {
  const Array values = element_values(problem.a);
  const Array weights = problem.needs_a ? values.copy() : values;  // becomes its gradient
  const Arrangement& columns = problem.a.pattern().arranged(Layout::csc);
  const Folded b{problem.b, 0};
  const Folded grad{problem.grad, 0};
  Gradients result;
  if (problem.needs_a) result.a = weights;
  if (problem.needs_b) result.b = Array::empty(problem.b.shape(), weights.dtype());
  const kernels::SpmmVjp job{
      .dtype = weights.dtype(),
      .width = b.width(),
      .by_source = {columns.indptr, columns.firsts, columns.indices},
      .weights = {weights.data(), weights.strides()[0]},
      .x = b.rows(),
      .grad = grad.rows(),
      .of_x = problem.needs_b ? Folded{result.b, 0}.mutable_rows() : kernels::Rows{},
      .of_weights = problem.needs_a ? weights.mutable_data() : nullptr};
  engine(job);
  return result;
}

// Narrow rows and blocks are faster by the paths that the separate products have for them.
bool one_pass_pays(const Problem& problem) {
  return problem.needs_a && problem.needs_b && problem.grad.ndim() == 2 &&
         kernels::one_pass_pays(problem.grad.size(-1)) &&
         kind_of(problem.a.dtype()) == Kind::floating && !problem.a.blocksize();
}

// Each use of an element is an edge, from a row of `b` to a row of the result.
Gradients as_messages(const Problem& problem, const MatmulBackwardOptions& options) {
  const Uses uses{problem};
  const int rows = problem.grad.ndim() - 2;
  const std::int64_t columns = problem.grad.size(-1);
  const Array grad = problem.grad.reshape({problem.grad.numel() / columns, columns});
  const Array b = problem.b.reshape({problem.b.numel() / columns, columns});
  const Edges edges{rows_in_stack(uses.points, rows + 1, problem.b.shape()),
                    rows_in_stack(uses.points, rows, problem.grad.shape()), b.size(0),
                    grad.size(0)};
  const auto [of_b, of_uses] = propagate_backward(grad, b, edges,
                                                  {.reduce = options.reduce,
                                                   .weight = uses.spread(element_values(problem.a)),
                                                   .ties = options.ties,
                                                   .needs_x = problem.needs_b,
                                                   .needs_weight = problem.needs_a});
  return {of_uses ? uses.gathered(*of_uses) : Array{},
          of_b ? of_b->reshape(problem.b.shape()) : Array{}};
}

// The first winners, as elements of the canonical tensor.
Array winners_of(const Problem& problem, const SparseTensor& given, const ProductShape& shape,
                 const MatmulBackwardOptions& options) {
  const DType dtype = index_dtype_for(problem.a.pattern().elements());
  if (!options.arg)
    return matmul_with_arg(problem.a, problem.b, {.reduce = options.reduce, .arg_dtype = dtype})
        .arg;
  const Array arg = checked_arg(kCall, *options.arg, shape.result(), given.pattern().elements());
  if (given.is_coalesced()) return arg.reshape(shape.full());
  const Arrangement& sorted = given.pattern().arranged(Layout::coo);
  const std::array parts{sorted.entry_of_elements(), Array::of({sorted.entries()})};
  return take(concatenate(parts, 0, dtype), arg).reshape(shape.full());
}

// The same in short, where that saves a cache line and the elements are stored row by row.
// Shortening checks an arg too, so one that needs no conversion is read only once. If it is bad,
// `winners_of` is left to say how.
std::optional<Array> short_winners_of(const Problem& problem, const SparseTensor& given,
                                      const ProductShape& shape,
                                      const MatmulBackwardOptions& options) {
  const Pattern& pattern = problem.a.pattern();
  if (!kernels::short_winners_pay(problem.grad.size(1), pattern.elements())) return {};
  const Arrangement& rows = pattern.arranged(Layout::csr);
  if (rows.firsts) return {};
  const std::optional<Array>& arg = options.arg;
  const bool is_ready =
      arg && arg->dtype() == DType::int32 && arg->shape() == shape.result() && given.is_coalesced();
  const Array winners =
      is_ready ? arg->reshape(shape.full()) : winners_of(problem, given, shape, options);
  return kernels::shortened_winners(rows.indptr, winners.contiguous());
}

Gradients solve(const Problem& problem, const SparseTensor& given, const ProductShape& shape,
                const MatmulBackwardOptions& options) {
  const std::int64_t elements = problem.a.pattern().elements();
  if (elements == 0 || problem.grad.numel() == 0) {
    return {Array::zeros({elements}, problem.a.dtype()),
            Array::zeros(problem.b.shape(), problem.a.dtype())};
  }
  if (options.reduce == Reduce::sum && one_pass_pays(problem))
    return by_columns(problem, kernels::gradient_to_all);
  if (options.reduce <= Reduce::mean) return of_sum(problem, options.reduce == Reduce::mean);
  if (options.reduce == Reduce::prod || options.ties == Ties::share || !shape.batch.empty())
    return as_messages(problem, options);
  if (const std::optional<Array> winners = short_winners_of(problem, given, shape, options)) {
    return by_columns(problem,
                      [&](const auto& job) { kernels::gradient_to_short_winners(job, *winners); });
  }
  const Folded arg{winners_of(problem, given, shape, options), 0};
  return by_columns(problem,
                    [&](const auto& job) { kernels::gradient_to_winners(job, arg.rows()); });
}

}  // namespace

MatmulGradients matmul_backward(const Array& grad, const SparseTensor& a, const Array& b,
                                const MatmulBackwardOptions& options) {
  const ProductShape shape = product_shape(kCall, a, b);
  if (grad.shape() != shape.result()) {
    kCall.fail("grad has shape ", grad.shape(), ", but the product has shape ", shape.result());
  }
  const DType dtype = gradient_dtype(kCall, promote(grad.dtype(), promote(a.dtype(), b.dtype())));
  kCall.expect_reducible(options.reduce, dtype, options.arg.has_value());

  const DType wide = wide_dtype(dtype);
  const Problem problem{shape.left(canonical(a).astype(wide)), cast_operand(shape.right(b), wide),
                        cast_operand(grad, wide).reshape(shape.full()), options.needs_a,
                        options.needs_b};
  const Gradients gradients = solve(problem, a, shape, options);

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
