#include "ops/operators.hpp"

#include <atomic>
#include <string_view>

#include "core/call.hpp"
#include "core/element.hpp"
#include "dense/cast.hpp"
#include "dense/rows.hpp"
#include "graph/edge_list.hpp"
#include "graph/statistics.hpp"
#include "kernels/sddmm/sddmm.hpp"
#include "kernels/spmm/vjp.hpp"

namespace sprat::operators {
namespace {

const Array& given(const Call& call, std::string_view name, const std::optional<Array>& part) {
  if (!part) call.fail("the graph has no ", name);
  return *part;
}

Array checked_index(const Call& call, std::string_view name, const Array& index,
                    std::int64_t size) {
  return CheckedIndex{call, name, index, size}.values;
}

Array checked_indptr(const Call& call, const Array& indptr, std::int64_t positions) {
  call.expect_ndim("indptr", indptr, 1);
  Array offsets = as_indices(call, "indptr", indptr);
  const kernels::IndexSummary summary = kernels::summarize(offsets);
  if (offsets.numel() == 0 || !summary.sorted() || summary.least < 0)
    call.fail("indptr must have an entry, must not be negative, and must not fall");
  if (summary.greatest > positions) {
    call.fail<std::out_of_range>("indptr reaches ", summary.greatest, ", but there are ", positions,
                                 " entries");
  }
  return offsets;
}

void expect_form(const Call& call, std::string_view name, const Array& array, const Dims& shape,
                 DType dtype) {
  if (array.shape() != shape || array.dtype() != dtype) {
    call.fail(name, " is ", array.dtype(), " of shape ", array.shape(), ", but must be ", dtype,
              " of shape ", shape);
  }
}

void expect_result(const Call& call, const Array& out, const Dims& shape, DType dtype) {
  expect_form(call, "the result", out, shape, dtype);
  if (!out.is_contiguous()) call.fail("the result must be contiguous");
}

// Segments whose other ends are among `others` nodes.
struct CheckedSegments {
  CheckedSegments(const Call& call, const Segments& segments, std::int64_t others,
                  bool leaves_indices = false)
      : edges(segments.indices ? segments.indices->numel() : others),
        offsets(checked_indptr(call, given(call, "indptr", segments.indptr), edges)) {
    if (segments.permutation) {
      ids = checked_index(call, "permutation", *segments.permutation, edges);
      if (ids->numel() != edges)
        call.fail("there are ", edges, " entries, but the index has ", ids->numel());
    }
    other_ends = ids;
    if (!segments.indices) return;
    other_ends = leaves_indices ? as_indices(call, "indices", *segments.indices)
                                : checked_index(call, "indices", *segments.indices, others);
  }

  std::int64_t nodes() const { return offsets.numel() - 1; }
  kernels::EntriesByEnd view() const { return {offsets, ids, other_ends}; }

  std::int64_t edges;
  Array offsets;
  std::optional<Array> ids;
  std::optional<Array> other_ends;
};

void expect_weights(const Call& call, const Array& weight, const Array& x, std::int64_t edges) {
  const bool has_heads = weight.ndim() == 2 && x.ndim() > 1;
  expect_form(call, "weight", weight, has_heads ? Dims{edges, x.size(1)} : Dims{edges}, x.dtype());
}

// Without a permutation, and with no position left out.
bool is_plain(const Segments& segments, std::int64_t edges) {
  if (!segments.indptr || segments.permutation || segments.indptr->numel() == 0) return false;
  const Array& indptr = *segments.indptr;
  return indptr.select(0, 0).astype(DType::int64).at<std::int64_t>({}) == 0 &&
         indptr.select(0, -1).astype(DType::int64).at<std::int64_t>({}) == edges;
}

void gradient_to_winners(const Call& call, const kernels::SpmmVjp& job, const Array& arg,
                         const Graph& graph, std::int64_t edges) {
  const std::int64_t targets = arg.size(0);
  const Array rows = arg.reshape({targets, job.width}).astype(index_dtype_for(edges)).contiguous();
  if (job.weights.heads == 1 && is_plain(graph.by_target, edges) &&
      kernels::short_winners_pay(job.width, edges)) {
    const Array offsets =
        checked_indptr(call, given(call, "indptr", graph.by_target.indptr), edges);
    if (offsets.numel() != targets + 1) call.fail("indptr does not fit arg");
    if (const std::optional<Array> winners = kernels::shortened_winners(offsets, rows)) {
      kernels::gradient_to_short_winners(job, *winners);
      return;
    }
  }
  kernels::gradient_to_winners(job, Folded{rows, 0}.rows());
}

Grouping grouping_of(const Call& call, const Array& x, int dim, const Graph& graph) {
  const CheckedSegments groups{
      call, {graph.by_target.indptr, {}, graph.by_target.permutation}, x.size(dim)};
  if (!groups.ids) return Grouping{groups.offsets};
  const Array index =
      checked_index(call, "index", given(call, "target", graph.target), groups.nodes());
  call.expect_size("src", x, dim, index.numel(), "entries of the index");
  return Grouping{index, {groups.offsets, groups.ids}};
}

}  // namespace

kernels::Grouped sort_index(const Array& index, std::int64_t size) {
  const CheckedIndex checked{Call{"sort_index"}, "index", index, size};
  return kernels::group_by(checked.values, size, checked.summary.sorted());
}

void expand_indptr(const Array& indptr, const Array& out) {
  const Call call{"expand_indptr"};
  expect_result(call, out, {out.numel()}, index_dtype_of(call, "indptr", indptr));
  const Array offsets = checked_indptr(call, indptr, out.numel());
  const kernels::Indices offset = offsets;
  const Range inside{offset[0], offset[offset.size() - 1]};
  if (inside.size() < out.numel()) out.assign(Array::full({}, -1, out.dtype()).expand(out.shape()));
  kernels::offsets_to_keys(offsets, out.narrow(0, inside.begin, inside.size()));
}

void select_or_zero(const Array& x, int dim, const Array& index, const Array& out) {
  const Call call{"index_select"};
  dim = call.dimension(dim, x.ndim());
  const Array rows = as_indices(call, "index", index);
  if (kernels::summarize(rows).greatest >= x.size(dim))
    call.fail<std::out_of_range>("the index is out of range for ", x.size(dim), " slices");
  expect_result(call, out, x.shape().with(dim, rows.numel()), x.dtype());
  take_or_zero_into(x, dim, rows, out);
}

void spmm(const Array& x, const std::optional<Array>& weight, int dim, Reduce reduce,
          const Graph& graph, const Array& out, const std::optional<Array>& arg) {
  const Call call{"spmm"};
  dim = call.dimension(dim, x.ndim());
  call.expect_reducible(reduce, x.dtype(), arg.has_value());
  if (weight && dim != 0) call.fail("with weights, dim must be 0");
  const bool has_blocks = weight && weight->ndim() == 3;
  const Dims block = has_blocks ? weight->shape().after(1) : Dims{1, 1};
  if (has_blocks && (!kernels::takes_blocks(x.dtype(), reduce) || volume(block) == 0))
    call.fail("blocks must have elements, and be in a floating-point sum");
  // For one column, a pass of its own over the indices would cost a quarter of the product.
  const bool checks_late = x.ndim() == 1 && !has_blocks && graph.by_target.indices;
  const CheckedSegments rows{call, graph.by_target, x.size(dim) / block[1], checks_late};

  kernels::Weights weights;
  Array blocks;
  if (has_blocks) {
    expect_form(call, "weight", *weight, Dims{rows.edges} + block, x.dtype());
    blocks = weight->astype(wide_dtype(x.dtype()));
    const Dims& step = blocks.strides();
    weights = {.data = blocks.data(),
               .entry_stride = step[0],
               .block = {block[0], block[1], step[1], step[2]}};
  } else if (weight) {
    expect_weights(call, *weight, x, rows.edges);
    weights = weights_of(weight);
  }
  const Dims shape = x.shape().with(dim, rows.nodes() * block[0]);
  expect_result(call, out, shape, x.dtype());
  if (arg) expect_result(call, *arg, shape, index_dtype_of(call, "arg", *arg));
  if (out.numel() == 0) return;

  const Folded features{x, dim};
  std::atomic<bool> strays = false;
  kernels::spmm({.dtype = x.dtype(),
                 .reduce = reduce,
                 .slabs = features.slabs(),
                 .groups = rows.nodes(),
                 .width = features.width(),
                 .offsets = rows.offsets,
                 .sources = rows.other_ends,
                 .strays = checks_late ? &strays : nullptr,
                 .ids = rows.ids,
                 .weights = weights,
                 .x = features.rows(),
                 .x_rows = features.size(),
                 .out = Folded{out, dim}.mutable_rows(),
                 .arg = arg ? Folded{*arg, dim}.mutable_rows() : kernels::Rows{},
                 .arg_dtype = arg ? arg->dtype() : DType::int64,
                 .arg_if_empty = rows.edges});
  if (strays) checked_index(call, "indices", given(call, "indices", rows.other_ends), x.size(0));
}

void sddmm(const Array& a, const Array& b, const Graph& graph, const Array& out) {
  const Call call{"sddmm"};
  call.expect_ndim("a", a, 3);
  call.expect_ndim("b", b, 3);
  expect_form(call, "b", b, a.shape().with(0, b.size(0)), a.dtype());
  const Array sources =
      checked_index(call, "source", given(call, "source", graph.source), a.size(0));
  const std::int64_t edges = sources.numel();
  expect_result(call, out, {edges, a.size(1)}, a.dtype());

  // Where the edges are in the order of their targets, the offsets serve, and are fewer bytes.
  const bool by_runs = a.size(1) == 1 && is_plain(graph.by_target, edges);
  const Array targets =
      by_runs ? checked_indptr(call, given(call, "indptr", graph.by_target.indptr), edges)
              : checked_index(call, "target", given(call, "target", graph.target), b.size(0));
  if (targets.numel() != (by_runs ? b.size(0) + 1 : edges)) call.fail("the targets do not fit b");
  if (out.numel() == 0) return;
  const Folded left{b, 0};
  const Folded right{a, 0};
  kernels::sddmm({.dtype = a.dtype(),
                  .heads = a.size(1),
                  .width = a.size(2),
                  .a = by_runs ? kernels::DotOperand{left.rows(), {}, 0}
                               : kernels::DotOperand{left.rows(), targets, b.nbytes()},
                  .b = {right.rows(), sources, a.nbytes()},
                  .a_runs = by_runs ? kernels::Indices{targets} : kernels::Indices{},
                  .out = out.mutable_data()});
}

void spmm_vjp(const SpmmVjp& job, const Graph& graph) {
  const Call call{"spmm_vjp"};
  const DType dtype = job.x.dtype();
  call.expect_ndim("x", job.x, 3);
  call.expect_ndim("grad", job.grad, 3);
  if (dtype != DType::float32 && dtype != DType::float64) call.fail<DTypeError>("x is ", dtype);
  if (job.reduce != Reduce::sum) call.expect_reducible(job.reduce, dtype, true);
  if (job.x.numel() == 0 || job.grad.numel() == 0) call.fail("x and grad must have elements");
  const std::int64_t targets = job.grad.size(0);
  const std::int64_t heads = job.x.size(1);
  expect_form(call, "grad", job.grad, job.x.shape().with(0, targets), dtype);
  if (job.of_x) expect_result(call, *job.of_x, job.x.shape(), dtype);

  const Folded x{job.x, 0};
  const bool is_one_pass =
      job.of_x && job.of_weight && heads == 1 && kernels::one_pass_pays(x.width());
  if (job.reduce == Reduce::sum && !is_one_pass) {
    const Graph reversed{graph.target, graph.source, graph.by_source, graph.by_target};
    if (job.of_x) spmm(job.grad, job.weight, 0, Reduce::sum, reversed, *job.of_x, {});
    if (job.of_weight) sddmm(job.x, job.grad, graph, *job.of_weight);
    return;
  }

  given(call, "indices", graph.by_source.indices);
  const CheckedSegments columns{call, graph.by_source, targets};
  if (columns.nodes() != x.size()) call.fail("the sources do not fit x");
  if (job.weight) expect_weights(call, *job.weight, job.x, columns.edges);
  // The engine is fastest where each weight's gradient takes its place.
  if (job.of_weight) {
    expect_result(call, *job.of_weight, {columns.edges, heads}, dtype);
    job.of_weight->assign(given(call, "weight", job.weight));
  }
  const Folded grad{job.grad, 0};
  const kernels::SpmmVjp pass{
      .dtype = dtype,
      .width = x.width(),
      .by_source = columns.view(),
      .weights = weights_of(job.of_weight ? job.of_weight : job.weight),
      .x = x.rows(),
      .grad = grad.rows(),
      .of_x = job.of_x ? Folded{*job.of_x, 0}.mutable_rows() : kernels::Rows{},
      .of_weights = job.of_weight ? job.of_weight->mutable_data() : nullptr};
  if (job.reduce == Reduce::sum) {
    kernels::gradient_to_all(pass);
  } else if (job.arg) {
    expect_form(call, "arg", *job.arg, job.grad.shape(), index_dtype_of(call, "arg", *job.arg));
    gradient_to_winners(call, pass, *job.arg, graph, columns.edges);
  } else {
    given(call, "indices", graph.by_target.indices);
    const CheckedSegments rows{call, graph.by_target, x.size()};
    if (rows.nodes() != targets || rows.edges != columns.edges)
      call.fail("the targets do not fit grad");
    kernels::gradient_to_ties(pass, job.reduce == Reduce::max, rows.view());
  }
}

Array segment_softmax(const Array& x, int dim, bool take_log, const Graph& graph) {
  const Call call{"group_softmax"};
  dim = call.dimension(dim, x.ndim());
  call.expect_floating("softmax", x.dtype());
  return softmax({grouping_of(call, x, dim, graph), x, dim}, take_log);
}

Array other_products(const Array& x, int dim, const Graph& graph) {
  const Call call{"other_products"};
  dim = call.dimension(dim, x.ndim());
  return products_of_others(
      {grouping_of(call, x, dim, graph), cast_operand(x, wide_dtype(x.dtype())), dim});
}

}  // namespace sprat::operators
