// The engine multiplies one stack of rows by another. Columns that far outnumber the entries are
// renumbered for it, so that only those in use cost anything.
#include "ops/products/sparse_by_sparse.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/element.hpp"
#include "dense/rows.hpp"
#include "ops/products/row_stack.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/select/dimensions.hpp"

namespace sprat {
namespace {

kernels::SparseRows accumulate(const kernels::SparseRows& a, kernels::SparseRows b,
                               std::int64_t columns, const std::optional<kernels::Largest>& kept) {
  std::optional<Array> used;
  if (!kernels::table_pays(columns, b.indices.numel())) {
    const Arrangement distinct =
        arrange({b.indices}, b.indices.numel(), {Layout::coo, {columns}}, DType::int32);
    used = distinct.indices.select(0, 0);
    b.indices = distinct.entry_of_elements();
    columns = distinct.entries();
  }
  const DType dtype = std::max({a.offsets.dtype(), a.indices.dtype(), b.offsets.dtype(),
                                b.indices.dtype(), index_dtype_for(a.offsets.numel())});
  const auto indexed = [dtype](const kernels::SparseRows& x) -> kernels::SparseRows {
    return {x.offsets.astype(dtype), x.indices.astype(dtype), x.values};
  };
  kernels::SparseRows product =
      kept ? kernels::spgemm_largest(indexed(a), indexed(b), columns, *kept)
           : kernels::spgemm(indexed(a), indexed(b), columns);
  if (used) product.indices = take(*used, product.indices);
  return product;
}

// As CSR or COO.
SparseTensor by_rows(const SparseTensor& a, const SparseTensor& b, const Dims& batch, DType dtype,
                     Layout layout, const std::optional<kernels::Largest>& kept) {
  RowStack left = RowStack::of(broadcast_to(a, batch + a.shape().after(a.ndim() - 2)), dtype,
                               layout == Layout::csr);
  RowStack right = RowStack::of(b, dtype);
  const Coordinates members =
      b.ndim() == 2 ? Coordinates{} : left.places_of(left.rows.offsets).first(batch.size());
  left.rows.indices = right.find({members + Coordinates{left.rows.indices}, left.entries()});
  const kernels::SparseRows product = accumulate(left.rows, right.rows, b.size(-1), kept);

  const Geometry geometry{layout, left.shape + Dims{b.size(-1)}};
  const std::int64_t entries = product.indices.numel();
  DType index_dtype = std::max({a.index_dtype(), b.index_dtype(), product.indices.dtype()});
  if (layout == Layout::coo) {
    const Coordinates all = left.places_of(product.offsets) + Coordinates{product.indices};
    return make_tensor(geometry, {}, all.stacked(entries, all.widest(index_dtype)), product.values);
  }
  index_dtype = std::max(index_dtype, index_dtype_for(entries));
  return make_tensor(geometry, product.offsets.astype(index_dtype),
                     product.indices.astype(index_dtype), product.values);
}

}  // namespace

SparseTensor multiply_sparse(const SparseTensor& a, const SparseTensor& b,
                             const ProductShape& shape, DType dtype,
                             const std::optional<kernels::Largest>& kept) {
  const SparseTensor left = shape.left(a);
  const SparseTensor right = shape.right(b);
  const Geometry& form = geometry_of(left);
  const bool is_listed = !form.compressed() || shape.right_is_vector;
  SparseTensor product =
      form.axis() == 1 && !is_listed && !kept
          ? by_rows(right.T(), left.T(), shape.batch, dtype, Layout::csr, kept).T()
          : by_rows(left, right, shape.batch, dtype, is_listed ? Layout::coo : Layout::csr, kept);
  if (shape.right_is_vector) product = product.select(-1, 0);
  if (shape.left_is_vector) product = product.select(shape.batch.size(), 0);
  if (is_listed) return product;
  if (kept || !form.blocked()) return converted(product, {form.unblocked().layout, shape.full()});

  const std::int64_t width =
      b.blocksize() ? geometry_of(b).block[1] : std::gcd(form.block[1], shape.columns);
  return converted(product, {form.layout, shape.full(), {form.block[0], width}});
}

}  // namespace sprat
