// The gradients of `propagate`, worked out in the wide dtype on features of shape (nodes, heads,
// run).
#include <algorithm>
#include <optional>

#include "core/element.hpp"
#include "dense/cast.hpp"
#include "dense/rows.hpp"
#include "indexing/edge_list.hpp"
#include "indexing/statistics.hpp"
#include "kernels/source_gradient.hpp"
#include "kernels/tabulate.hpp"
#include "math/gradient_steps.hpp"
#include "sprat/gradients.hpp"

namespace sprat {
namespace {

constexpr Call kCall{"propagate_backward"};

struct Problem {
  const Edges& edges;
  Array grad;
  Array x;
  std::optional<Array> weight;  // (edges, heads)
  bool needs_x;
  bool needs_weight;

  std::int64_t heads() const { return x.size(1); }
};

PropagateGradients of_sum(const Problem& problem, bool is_mean) {
  const Edges& edges = problem.edges;
  Array grad = problem.grad;
  if (is_mean) {
    const Array offsets = edges.list().offsets_for(grad.size(0));
    const Array counts = kernels::tabulate(
        grad.size(0), DType::int64, [offset = kernels::Indices{offsets}](std::int64_t t) {
          return std::max<std::int64_t>(offset[t + 1] - offset[t], 1);
        });
    grad = divided(grad, counts.astype(grad.dtype()).reshape({grad.size(0), 1, 1}));
  }
  PropagateGradients result;
  if (problem.needs_x) {
    const std::optional<Array> weight =
        problem.weight ? std::optional{conjugated(*problem.weight)} : std::nullopt;
    result.x = propagate(grad, edges.reversed(), {.weight = weight, .size = problem.x.size(0)});
  }
  if (problem.needs_weight) result.weight = edge_dot(conjugated(problem.x), grad, edges);
  return result;
}

PropagateGradients of_product(const Problem& problem) {
  const Edges& edges = problem.edges;
  const Dims each{edges.size(), problem.heads(), 1};
  const Array factors = take(conjugated(problem.x), edges.source());
  const Array weights = problem.weight ? conjugated(*problem.weight).reshape(each)
                                       : Array::full({}, 1, factors.dtype());
  const Array others = products_of_others({edges.list().by_target, times(factors, weights), 0});
  const Array pulls = times(others, take(problem.grad, edges.target()));

  PropagateGradients result;
  if (problem.needs_x)
    result.x = aggregate(times(pulls, weights), edges.source(), {.size = problem.x.size(0)});
  if (problem.needs_weight) result.weight = sum_to(times(pulls, factors), each);
  return result;
}

// Without an `arg`, ties share.
PropagateGradients of_extreme(const Problem& problem, bool is_max,
                              const std::optional<Array>& arg) {
  const DType dtype = problem.x.dtype();
  const Edges& edges = problem.edges;
  PropagateGradients result;
  if (problem.needs_x) result.x = Array::empty(problem.x.shape(), dtype);
  if (problem.needs_weight) result.weight = Array::empty({edges.size(), problem.heads()}, dtype);
  const Folded x{problem.x, 0};
  const Folded grad{problem.grad, 0};
  const Edges reversed = edges.reversed();
  const EdgeList& backward = reversed.list();
  const Array by_source = backward.offsets_for(x.size());
  const kernels::SourceGradient job{
      .dtype = dtype,
      .width = x.width(),
      .by_source = {by_source, backward.by_target.grouped().order, backward.sources_by_target()},
      .weights = weights_of(problem.weight),
      .x = x.rows(),
      .grad = grad.rows(),
      .of_x = result.x ? Folded{*result.x, 0}.mutable_rows() : kernels::Rows{},
      .of_weights = result.weight ? result.weight->mutable_data() : nullptr};
  if (arg) {
    kernels::gradient_to_winners(job, Folded{*arg, 0}.rows());
    return result;
  }
  const EdgeList& forward = edges.list();
  kernels::gradient_to_ties(job, is_max,
                            {forward.offsets_for(grad.size()), forward.by_target.grouped().order,
                             forward.sources_by_target()});
  return result;
}

PropagateGradients solve(const Problem& problem, const Dims& shape,
                         const PropagateBackwardOptions& options) {
  if (options.reduce == Reduce::prod) return of_product(problem);
  if (options.reduce <= Reduce::mean || problem.x.numel() == 0)
    return of_sum(problem, options.reduce == Reduce::mean);
  std::optional<Array> arg;
  if (options.ties == Ties::first) {
    arg = options.arg ? checked_arg(kCall, *options.arg, shape, problem.edges.size())
                      : propagate_with_arg(problem.x, problem.edges,
                                           {.reduce = options.reduce,
                                            .weight = problem.weight,
                                            .size = shape[0],
                                            .arg_dtype = index_dtype_for(problem.edges.size())})
                            .arg;
  }
  return of_extreme(problem, options.reduce == Reduce::max, arg);
}

}  // namespace

PropagateGradients propagate_backward(const Array& grad, const Array& x, const Edges& edges,
                                      const PropagateBackwardOptions& options) {
  const std::optional<Array>& weight = options.weight;
  if (grad.ndim() == 0) kCall.fail("grad must have at least one dimension");
  const Dims shape = edges.list().result_shape(kCall, x, weight, grad.size(0));
  if (grad.shape() != shape)
    kCall.fail("grad has shape ", grad.shape(), ", but the result has shape ", shape);
  const DType dtype =
      gradient_dtype(kCall, promote(grad.dtype(), promote(x.dtype(), weight.value_or(x).dtype())));
  kCall.expect_reducible(options.reduce, dtype, options.arg.has_value());

  const DType wide = wide_dtype(dtype);
  const bool has_heads = weight && weight->ndim() == 2;
  const Dims features{has_heads ? x.size(1) : 1, volume(x.shape().after(has_heads ? 2 : 1))};
  const auto folded = [&](const Array& nodes) {
    return cast_operand(nodes, wide).reshape(Dims{nodes.size(0)} + features);
  };
  Problem problem{edges,        folded(grad),    folded(x),
                  std::nullopt, options.needs_x, options.needs_weight && weight};
  if (weight) problem.weight = weight->astype(wide).reshape({edges.size(), features[0]});

  PropagateGradients result = solve(problem, shape, options);
  if (result.x) result.x = result.x->astype(dtype).reshape(x.shape());
  if (result.weight && weight)
    result.weight = result.weight->astype(dtype).reshape(weight->shape());
  return result;
}

}  // namespace sprat
