#include <utility>

#include "core/call.hpp"
#include "dense/cast.hpp"
#include "dense/output.hpp"
#include "indexing/edge_list.hpp"
#include "kernels/grouped_reduce.hpp"
#include "kernels/paired_dot.hpp"
#include "sprat/edges.hpp"

namespace sprat {
namespace {

void expect_weight(const Call& call, const Array& weight, const Array& x, std::int64_t edges) {
  const bool has_heads = x.ndim() > 1;
  if (weight.shape() == Dims{edges} || (has_heads && weight.shape() == Dims{edges, x.size(1)}))
    return;
  call.fail("weight has shape ", weight.shape(), ", but must have shape ", Dims{edges},
            has_heads ? concat(", or ", Dims{edges, x.size(1)}, " with heads") : "");
}

kernels::Weights view_of(const std::optional<Array>& weight) {
  if (!weight) return {};
  if (weight->ndim() == 1) return {weight->data(), weight->strides()[0]};
  return {weight->data(), weight->strides()[0], weight->strides()[1], weight->size(1)};
}

// Offsets for `groups` groups, of which those past the given ones are empty.
Array padded(const Array& offsets, std::int64_t groups) {
  const std::int64_t given = offsets.numel();
  if (given == groups + 1) return offsets;
  Array longer = Array::full({groups + 1}, kernels::Indices{offsets}[given - 1], offsets.dtype());
  longer.narrow(0, 0, given).assign(offsets);
  return longer;
}

WithArg pass_messages(const Array& x, const Edges& edges, const PropagateOptions& options,
                      bool with_arg) {
  const Call call{"propagate"};
  const EdgeList& list = edges.list();
  if (x.ndim() == 0) call.fail("x must have at least one dimension");
  list.source.expect_rows(call, "x", x.size(0));
  if (!edges.num_targets()) list.target.expect_rows(call, "x", x.size(0));
  std::optional<Array> weight = options.weight;
  if (weight) expect_weight(call, *weight, x, edges.size());
  const DType dtype = promote(x.dtype(), weight.value_or(x).dtype());
  call.expect_reducible(options.reduce, dtype, with_arg);

  const Dims shape = x.shape().with(0, edges.num_targets().value_or(x.size(0)));
  Output out{call, options.out, shape, dtype, 0, {x, weight.value_or(x)}};
  ArgOutput arg{with_arg, shape, 0};
  if (volume(shape) == 0) return {std::move(out).finish(), std::move(arg).finish()};

  if (weight) weight = weight->astype(dtype);
  const kernels::Grouped& grouped = list.by_target.grouped();
  const Array offsets = padded(grouped.offsets, shape[0]);
  const Folded rows{cast_operand(x, dtype), 0};
  kernels::grouped_reduce({.dtype = dtype,
                           .reduce = options.reduce,
                           .groups = shape[0],
                           .width = rows.width(),
                           .offsets = offsets,
                           .sources = list.sources_by_target(),
                           .ids = grouped.order,
                           .weights = view_of(weight),
                           .x = rows.rows(),
                           .x_rows = rows.size(),
                           .out = out.rows(),
                           .arg = arg.rows(),
                           .arg_if_empty = edges.size()});
  return {std::move(out).finish(), std::move(arg).finish()};
}

}  // namespace

Array propagate(const Array& x, const Edges& edges, const PropagateOptions& options) {
  return pass_messages(x, edges, options, false).values;
}

WithArg propagate_with_arg(const Array& x, const Edges& edges, const PropagateOptions& options) {
  return pass_messages(x, edges, options, true);
}

Array edge_dot(const Array& a, const Array& b, const Edges& edges) {
  const Call call{"edge_dot"};
  if (a.ndim() < 2 || b.ndim() < 2 || a.shape().after(1) != b.shape().after(1)) {
    call.fail(
        "a and b must have shapes (nodes, ..., features) that differ only in their nodes, but "
        "have ",
        a.shape(), " and ", b.shape());
  }
  edges.list().source.expect_rows(call, "a", a.size(0));
  edges.list().target.expect_rows(call, "b", b.size(0));

  const DType dtype = promote(a.dtype(), b.dtype());
  Array out = Array::empty(a.shape().first(a.ndim() - 1).with(0, edges.size()), dtype);
  const Folded left{cast_operand(a, dtype), 0};
  const Folded right{cast_operand(b, dtype), 0};
  kernels::paired_dot({.dtype = dtype,
                       .heads = volume(out.shape().after(1)),
                       .width = a.size(-1),
                       .a = {left.rows(), edges.source(), a.nbytes()},
                       .b = {right.rows(), edges.target(), b.nbytes()},
                       .out = out.mutable_data()});
  return out;
}

}  // namespace sprat
