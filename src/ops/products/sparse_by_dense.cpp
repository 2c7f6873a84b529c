// Every layout is read as rows, or rows of blocks, through the arrangement that its pattern keeps.
// Only a sum of CSC by one vector reads the columns, since solvers ask for it of matrices whose
// values they would otherwise fetch through a permutation. Dense @ sparse is the transpose of the
// product of the transposes.
#include "ops/products/sparse_by_dense.hpp"

#include <utility>

#include "core/element.hpp"
#include "dense/cast.hpp"
#include "dense/output.hpp"
#include "kernels/index/move_elements.hpp"
#include "kernels/spmm/spmm.hpp"
#include "kernels/spmm/transposed.hpp"
#include "ops/elementwise/scalars.hpp"
#include "sparse/format/pattern.hpp"

namespace sprat {
namespace {

// A sparse operand, as the engine reads it.
struct Lines {
  const Arrangement& arrangement;
  std::int64_t count;  // in one member
  Array weights;
  kernels::Weights::Block block = {};
};

Lines lines_of(const SparseTensor& a, DType dtype, Reduce reduce) {
  const Geometry& geometry = geometry_of(a);
  if (geometry.blocked() && kernels::takes_blocks(dtype, reduce)) {
    const Array blocks = a.values().astype(dtype).astype(wide_dtype(dtype));
    return {a.pattern().arranged(Layout::bsr),
            a.size(-2) / geometry.block[0],
            blocks,
            {geometry.block[0], geometry.block[1], blocks.strides()[1], blocks.strides()[2]}};
  }
  const Arrangement& rows = a.pattern().arranged(Layout::csr);
  const Array elements = element_values(a);
  if (!rows.duplicates || !rows.firsts) return {rows, a.size(-2), elements.astype(dtype)};
  // The first of several elements at one position holds their sum.
  const Array weights = Array::empty(elements.shape(), dtype);
  put(weights, *rows.firsts, rows.values_from(elements).astype(dtype));
  return {rows, a.size(-2), weights};
}

// For each member of the result's batch, the first line of the member of `a` that it uses.
std::optional<Array> first_lines(const Dims& own_batch, const Dims& batch, std::int64_t lines) {
  if (own_batch.empty()) return std::nullopt;
  return arange(volume(own_batch), 0, lines).reshape(own_batch).expand(batch).contiguous();
}

// With one slab for each member of `batch`. If that needs a copy, it comes before broadcasting.
Folded broadcast_rows(const Array& matrices, const Dims& batch) {
  const int dim = matrices.ndim() - 2;
  if (batch.size() == dim && matrices.shape().first(dim) == batch) return {matrices, dim};
  const Array rows =
      Folded::try_view(matrices, dim) ? matrices : without_repeats(matrices, dim + 1).copy();
  return {rows.expand(batch + matrices.shape().after(dim)), batch.size()};
}

bool reads_columns(const SparseTensor& a, const Array& b, const SparseByDense& job) {
  return a.layout() == Layout::csc && job.shape.batch.empty() && b.size(-1) == 1 &&
         job.reduce == Reduce::sum && !job.initial && equals(job.alpha, 1) &&
         kernels::takes_transposed(job.dtype);
}

void multiply_by_columns(const SparseTensor& a, const Array& x, const Array& out) {
  const Array sums = out.is_contiguous() ? out : Array::empty(out.shape(), out.dtype());
  kernels::transposed_spmv({a.indptr(), a.indices(), a.values().astype(out.dtype()).contiguous(),
                            x.astype(out.dtype()).contiguous(), sums});
  kernels::copy_elements(sums, out);
}

// `out` and `initial` have the shape (*batch, rows, columns), but that `out` may lack one column.
void multiply_into(const SparseTensor& a, const Array& b, const SparseByDense& job,
                   const std::optional<Array>& initial, const Array& out, kernels::Rows arg) {
  if (reads_columns(a, b, job)) {
    multiply_by_columns(a, b, out);
    return;
  }
  const Dims& batch = job.shape.batch;
  const Lines lines = lines_of(a, job.dtype, job.reduce);
  const std::optional<Array> firsts =
      first_lines(a.shape().first(a.ndim() - 2), batch, lines.count);
  const Folded x = broadcast_rows(cast_operand(b, job.dtype), batch);
  std::optional<Folded> start;
  if (initial) start.emplace(cast_operand(*initial, job.dtype), batch.size());
  const bool takes_shifts = a.layout() == Layout::csr && !firsts &&
                            kernels::takes_shifts(job.dtype, job.reduce, x.width());
  kernels::spmm({.dtype = job.dtype,
                 .reduce = job.reduce,
                 .slabs = x.slabs(),
                 .groups = lines.count,
                 .width = x.width(),
                 .offsets = lines.arrangement.indptr,
                 .first_group = firsts,
                 .sources = lines.arrangement.indices,
                 .shifts = takes_shifts ? a.pattern().shifts() : nullptr,
                 .ids = lines.arrangement.firsts,
                 .weights = {.data = lines.weights.data(),
                             .entry_stride = lines.weights.strides()[0],
                             .block = lines.block},
                 .x = x.rows(),
                 .x_rows = x.size(),
                 .epilogue = {.initial = start ? start->rows() : kernels::ConstRows{},
                              .alpha = job.alpha,
                              .beta = job.beta},
                 .out = Folded{out, batch.size()}.mutable_rows(),
                 .arg = arg,
                 .arg_dtype = job.arg_dtype,
                 .arg_if_empty = a.pattern().elements()});
}

Output output_for(const Call& call, const SparseByDense& job, int dim, const SparseTensor& sparse,
                  const Array& dense) {
  // Each initial row is read just before that row of the result is written.
  const bool may_clash = job.initial && !(job.out && kernels::same_view(*job.out, *job.initial));
  return {call,
          job.out,
          job.shape.result(),
          job.dtype,
          dim,
          {dense, sparse.values(), sparse.pattern().indptr(), sparse.indices(),
           may_clash ? *job.initial : dense}};
}

std::optional<Array> full_initial(const SparseByDense& job) {
  if (!job.initial) return std::nullopt;
  return job.initial->expand(job.shape.result()).reshape(job.shape.full());
}

}  // namespace

WithArg multiply(const Call& call, const SparseTensor& a, const Array& b,
                 const SparseByDense& job) {
  const ProductShape& shape = job.shape;
  const int dim = shape.batch.size();
  Output out = output_for(call, job, shape.left_is_vector ? Output::kContiguous : dim, a, b);
  ArgOutput arg{job.with_arg, shape.full(), dim, job.arg_dtype};
  if (out.array().numel() > 0) {
    const Array rows = shape.left_is_vector ? out.array().reshape(shape.full()) : out.array();
    multiply_into(shape.left(a), shape.right(b), job, full_initial(job), rows, arg.rows());
  }
  return {std::move(out).finish(),
          job.with_arg ? std::move(arg).finish().reshape(shape.result()) : Array{}};
}

WithArg multiply(const Call& call, const Array& a, const SparseTensor& b,
                 const SparseByDense& job) {
  const ProductShape& shape = job.shape;
  Output out = output_for(call, job, Output::kAnyStrides, b, a);
  if (out.array().numel() == 0) return {std::move(out).finish(), {}};

  const Array target = out.array().reshape(shape.full()).transpose(-1, -2);
  const int dim = shape.batch.size();
  const Array product =
      Folded::try_view(target, dim) ? target : Array::empty(target.shape(), job.dtype);
  std::optional<Array> initial = full_initial(job);
  if (initial) initial = initial->transpose(-1, -2);
  multiply_into(shape.right(b).T(), shape.left(a).transpose(-1, -2), job, initial, product, {});
  kernels::copy_elements(product, target);
  return {std::move(out).finish(), {}};
}

}  // namespace sprat
