// Sparse @ dense. Every layout is read as rows, through the arrangement that its pattern keeps.
#include <optional>
#include <utility>

#include "core/call.hpp"
#include "dense/cast.hpp"
#include "dense/output.hpp"
#include "kernels/grouped_reduce.hpp"
#include "sparse/pattern.hpp"
#include "sprat/products.hpp"

namespace sprat {
namespace {

constexpr Call kCall{"matmul"};

// One weight for each element. The first of several at one position holds their sum.
Array weights_of(const SparseTensor& a, const Arrangement& rows, DType dtype) {
  const Array elements = element_values(a);
  if (!rows.duplicates) return elements.astype(dtype);
  Array weights = Array::empty(elements.shape(), dtype);
  put(weights, rows.firsts, rows.values_from(elements).astype(dtype));
  return weights;
}

// For each member of the result's batch, the first row of the member of `a` that it uses.
std::optional<Array> first_rows(const Dims& own_batch, const Dims& batch, std::int64_t rows) {
  if (own_batch.empty()) return std::nullopt;
  const Array own = Array::empty(own_batch, DType::int64);
  auto* first = own.mutable_data<std::int64_t>();
  for (std::int64_t member = 0, count = own.numel(); member < count; ++member) {
    first[member] = member * rows;
  }
  return own.expand(batch).contiguous();
}

// `b` with one slab for each member of `batch`. If it needs a copy, that comes before broadcasting.
Folded broadcast_rows(const Array& b, int inner, const Dims& batch) {
  if (batch.size() == inner && b.shape().first(inner) == batch) return {b, inner};
  const Array rows = Folded::try_view(b, inner) ? b : without_repeats(b, b.ndim() - 1).copy();
  return {rows.expand(batch + b.shape().after(inner)), batch.size()};
}

WithArg multiply(const SparseTensor& a, const Array& b, const MatmulOptions& options,
                 bool with_arg) {
  if (a.dense_dim() > 0 || a.ndim() < 2) {
    kCall.fail("a must be a matrix or a batch of them, but has shape ", a.shape(), " with ",
               a.dense_dim(), " dense dimensions");
  }
  if (b.ndim() == 0) kCall.fail("b must have at least one dimension");
  const int inner = b.ndim() == 1 ? 0 : b.ndim() - 2;
  kCall.expect_size("b", b, inner, a.size(-1), "columns of a");
  const DType dtype = promote(a.dtype(), b.dtype());
  kCall.expect_reducible(options.reduce, dtype, with_arg);

  const Dims own_batch = a.shape().first(a.ndim() - 2);
  const Dims batch = kCall.broadcast(own_batch, b.shape().first(inner));
  const Dims shape = batch + b.shape().after(inner).with(0, a.size(-2));
  const int dim = batch.size();
  const Pattern& pattern = a.pattern();
  Output out{kCall, options.out, shape, dtype, dim, {b, a.values(), pattern.indptr(), a.indices()}};
  ArgOutput arg{with_arg, shape, dim};
  if (volume(shape) == 0) return {std::move(out).finish(), std::move(arg).finish()};

  const Arrangement& rows = pattern.arranged(Layout::csr);
  const Array weights = weights_of(a, rows, dtype);
  const std::optional<Array> firsts = first_rows(own_batch, batch, a.size(-2));
  const Folded x = broadcast_rows(cast_operand(b, dtype), inner, batch);
  kernels::grouped_reduce({.dtype = dtype,
                           .reduce = options.reduce,
                           .slabs = x.slabs(),
                           .groups = a.size(-2),
                           .width = x.width(),
                           .offsets = rows.indptr,
                           .first_group = firsts,
                           .sources = rows.indices,
                           .ids = rows.firsts,
                           .weights = {weights.data(), weights.strides()[0]},
                           .x = x.rows(),
                           .x_rows = x.size(),
                           .out = out.rows(),
                           .arg = arg.rows(),
                           .arg_if_empty = pattern.elements()});
  return {std::move(out).finish(), std::move(arg).finish()};
}

}  // namespace

Array matmul(const SparseTensor& a, const Array& b, const MatmulOptions& options) {
  return multiply(a, b, options, false).values;
}

WithArg matmul_with_arg(const SparseTensor& a, const Array& b, const MatmulOptions& options) {
  return multiply(a, b, options, true);
}

}  // namespace sprat
