#include <utility>

#include "core/call.hpp"
#include "core/index_dtype.hpp"
#include "dense/cast.hpp"
#include "dense/output.hpp"
#include "graph/edge_list.hpp"
#include "kernels/sddmm/sddmm.hpp"
#include "kernels/spmm/spmm.hpp"
#include "sprat/edges.hpp"

namespace sprat {
namespace {

WithArg pass_messages(const Array& x, const Edges& edges, const PropagateOptions& options,
                      bool with_arg) {
  const Call call{"propagate"};
  const EdgeList& list = edges.list();
  std::optional<Array> weight = options.weight;
  const Dims shape = list.result_shape(call, x, weight, options.size);
  const DType dtype = promote(x.dtype(), weight.value_or(x).dtype());
  call.expect_reducible(options.reduce, dtype, with_arg);
  expect_index_dtype(call, "arg_dtype", options.arg_dtype, edges.size());

  Output out{call, options.out, shape, dtype, 0, {x, weight.value_or(x)}};
  ArgOutput arg{with_arg, shape, 0, options.arg_dtype};
  if (volume(shape) == 0) return {std::move(out).finish(), std::move(arg).finish()};

  if (weight) weight = weight->astype(dtype);
  const kernels::Grouped& grouped = list.by_target.grouped();
  const Array offsets = list.offsets_for(shape[0]);
  const Folded rows{cast_operand(x, dtype), 0};
  kernels::spmm({.dtype = dtype,
                 .reduce = options.reduce,
                 .groups = shape[0],
                 .width = rows.width(),
                 .offsets = offsets,
                 .sources = list.sources_by_target(),
                 .ids = grouped.order,
                 .weights = weights_of(weight),
                 .x = rows.rows(),
                 .x_rows = rows.size(),
                 .out = out.rows(),
                 .arg = arg.rows(),
                 .arg_dtype = options.arg_dtype,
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
  kernels::sddmm({.dtype = dtype,
                  .heads = volume(out.shape().after(1)),
                  .width = a.size(-1),
                  .a = {left.rows(), edges.source(), a.nbytes()},
                  .b = {right.rows(), edges.target(), b.nbytes()},
                  .out = out.mutable_data()});
  return out;
}

}  // namespace sprat
