// The gradients of `propagate`, worked out in the wide dtype on features of shape (nodes, heads,
// run).
#include <algorithm>
#include <optional>

#include "core/element.hpp"
#include "dense/cast.hpp"
#include "dense/rows.hpp"
#include "graph/edge_list.hpp"
#include "graph/statistics.hpp"
#include "kernels/index/tabulate.hpp"
#include "kernels/spmm/vjp.hpp"
#include "ops/gradients/steps.hpp"
#include "sprat/gradients.hpp"

namespace sprat {
namespace {

constexpr Call kPropagateCall{"propagate_backward"};

struct Messages {
  const Edges& edges;
  Array grad;
  Array x;
  std::optional<Array> weight;  // (edges, heads)
  bool needs_x;
  bool needs_weight;

  std::int64_t heads() const { return x.size(1); }
};

PropagateGradients of_sum(const Messages& messages, bool is_mean) {
  const Edges& edges = messages.edges;
  Array grad = messages.grad;
  if (is_mean) {
    const Array offsets = edges.list().offsets_for(grad.size(0));
    const Array counts = kernels::tabulate(
        grad.size(0), DType::int64, [offset = kernels::Indices{offsets}](std::int64_t t) {
          return std::max<std::int64_t>(offset[t + 1] - offset[t], 1);
        });
    grad = divided(grad, counts.astype(grad.dtype()).reshape({grad.size(0), 1, 1}));
  }
  PropagateGradients result;
  if (messages.needs_x) {
    const std::optional<Array> weight =
        messages.weight ? std::optional{conjugated(*messages.weight)} : std::nullopt;
    result.x = propagate(grad, edges.reversed(), {.weight = weight, .size = messages.x.size(0)});
  }
  if (messages.needs_weight) result.weight = edge_dot(conjugated(messages.x), grad, edges);
  return result;
}

PropagateGradients of_product(const Messages& messages) {
  const Edges& edges = messages.edges;
  const Dims each{edges.size(), messages.heads(), 1};
  const Array factors = take(conjugated(messages.x), edges.source());
  const Array weights = messages.weight ? conjugated(*messages.weight).reshape(each)
                                        : Array::full({}, 1, factors.dtype());
  const Array others = products_of_others({edges.list().by_target, times(factors, weights), 0});
  const Array of_messages = times(others, take(messages.grad, edges.target()));

  PropagateGradients result;
  if (messages.needs_x)
    result.x = aggregate(times(of_messages, weights), edges.source(), {.size = messages.x.size(0)});
  if (messages.needs_weight) result.weight = sum_to(times(of_messages, factors), each);
  return result;
}

// Without an `arg`, ties share.
PropagateGradients of_extreme(const Messages& messages, bool is_max,
                              const std::optional<Array>& arg) {
  const DType dtype = messages.x.dtype();
  const Edges& edges = messages.edges;
  PropagateGradients result;
  if (messages.needs_x) result.x = Array::empty(messages.x.shape(), dtype);
  if (messages.needs_weight && messages.weight) result.weight = messages.weight->copy();
  const Folded x{messages.x, 0};
  const Folded grad{messages.grad, 0};
  const Edges reversed = edges.reversed();
  const EdgeList& backward = reversed.list();
  const Array by_source = backward.offsets_for(x.size());
  const kernels::SpmmVjp job{
      .dtype = dtype,
      .width = x.width(),
      .by_source = {by_source, backward.by_target.grouped().order, backward.sources_by_target()},
      .weights = weights_of(result.weight ? result.weight : messages.weight),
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

PropagateGradients solve(const Messages& messages, const Dims& shape,
                         const PropagateBackwardOptions& options) {
  if (options.reduce == Reduce::prod) return of_product(messages);
  if (options.reduce <= Reduce::mean || messages.x.numel() == 0)
    return of_sum(messages, options.reduce == Reduce::mean);
  std::optional<Array> arg;
  if (options.ties == Ties::first) {
    arg = options.arg ? checked_arg(kPropagateCall, *options.arg, shape, messages.edges.size())
                      : propagate_with_arg(messages.x, messages.edges,
                                           {.reduce = options.reduce,
                                            .weight = messages.weight,
                                            .size = shape[0],
                                            .arg_dtype = index_dtype_for(messages.edges.size())})
                            .arg;
  }
  return of_extreme(messages, options.reduce == Reduce::max, arg);
}

}  // namespace

PropagateGradients propagate_backward(const Array& grad, const Array& x, const Edges& edges,
                                      const PropagateBackwardOptions& options) {
  const std::optional<Array>& weight = options.weight;
  if (grad.ndim() == 0) kPropagateCall.fail("grad must have at least one dimension");
  const Dims shape = edges.list().result_shape(kPropagateCall, x, weight, grad.size(0));
  if (grad.shape() != shape)
    kPropagateCall.fail("grad has shape ", grad.shape(), ", but the result has shape ", shape);
  const DType dtype = gradient_dtype(
      kPropagateCall, promote(grad.dtype(), promote(x.dtype(), weight.value_or(x).dtype())));
  kPropagateCall.expect_reducible(options.reduce, dtype, options.arg.has_value());

  const DType wide = wide_dtype(dtype);
  const bool has_heads = weight && weight->ndim() == 2;
  const Dims features{has_heads ? x.size(1) : 1, volume(x.shape().after(has_heads ? 2 : 1))};
  const auto folded = [&](const Array& nodes) {
    return cast_operand(nodes, wide).reshape(Dims{nodes.size(0)} + features);
  };
  Messages messages{edges,        folded(grad),    folded(x),
                    std::nullopt, options.needs_x, options.needs_weight && weight};
  if (weight) messages.weight = weight->astype(wide).reshape({edges.size(), features[0]});

  PropagateGradients result = solve(messages, shape, options);
  if (result.x) result.x = result.x->astype(dtype).reshape(x.shape());
  if (result.weight && weight)
    result.weight = result.weight->astype(dtype).reshape(weight->shape());
  return result;
}

}  // namespace sprat
