// The engine multiplies one stack of rows by another. Here a batch becomes such a stack, and rows
// or columns that far outnumber the entries are renumbered, so that only those in use cost
// anything.
#include "math/sparse_product.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "core/element.hpp"
#include "dense/rows.hpp"
#include "kernels/row_accumulate.hpp"
#include "kernels/tabulate.hpp"
#include "sparse/dimensions.hpp"
#include "sparse/entries.hpp"

namespace sprat {
namespace {

struct Stack {
  kernels::SparseRows rows;
  Dims shape;  // (*batch, rows)
  // Each row's position in that, if only those with entries are listed.
  std::optional<Coordinates> places;

  std::int64_t entries() const { return rows.indices.numel(); }

  // The position in `shape` of the row of each entry, under these offsets.
  Coordinates places_of(const Array& offsets) const {
    return places ? places->take(keys_of(offsets)) : delinearize(keys_of(offsets), shape);
  }
};

Stack stack_of(const SparseTensor& tensor, DType dtype, bool every_row) {
  const Pattern& pattern = tensor.pattern();
  const int last = tensor.ndim() - 1;
  const Dims shape = tensor.shape().first(last);
  every_row = every_row || tensor.layout() == Layout::csr ||
              kernels::table_pays(volume(shape), pattern.elements());
  const Arrangement& sorted = pattern.arranged(every_row ? Layout::csr : Layout::coo);
  const Array elements = element_values(tensor);
  const Array values = (sorted.firsts ? sorted.values_from(elements) : elements)
                           .astype(dtype)
                           .astype(wide_dtype(dtype))
                           .contiguous();
  if (every_row) return {{sorted.indptr, sorted.indices, values}, shape, std::nullopt};

  const Coordinates all = Coordinates::rows_of(sorted.indices);
  const Array offsets = group_by_position(all.first(last), sorted.entries(), shape).offsets;
  return {{offsets, all[last], values},
          shape,
          all.first(last).take(offsets.narrow(0, 0, offsets.numel() - 1))};
}

// Makes the indices of `a` name rows of `b`, which gets an empty one for those that it lacks.
void link(Stack& a, Stack& b) {
  if (b.shape.size() == 1 && !b.places) return;
  const int last = b.shape.size() - 1;
  Coordinates sought = a.places_of(a.rows.offsets).first(last) + Coordinates{a.rows.indices};
  for (int d = 0; d < last; ++d) {
    if (b.shape[d] == 1) sought[d] = Array::zeros({a.entries()}, DType::int32);
  }
  if (!b.places) {
    a.rows.indices = linearize(sought, a.entries(), b.shape);
    return;
  }
  const std::int64_t listed = b.rows.offsets.numel() - 1;
  const PositionSearch search{*b.places, listed, sought};
  a.rows.indices = kernels::tabulate(a.entries(), index_dtype_for(listed), [&](std::int64_t p) {
    const Range found = search(p);
    return found.size() == 0 ? listed : found.begin;
  });
  b.rows.offsets =
      concatenate(std::array{b.rows.offsets, Array::of({b.entries()})}, 0, b.rows.offsets.dtype());
}

kernels::SparseRows accumulate(const kernels::SparseRows& a, kernels::SparseRows b,
                               std::int64_t columns) {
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
  kernels::SparseRows product = kernels::row_accumulate(
      {a.offsets.astype(dtype), a.indices.astype(dtype), a.values},
      {b.offsets.astype(dtype), b.indices.astype(dtype), b.values}, columns);
  if (used) product.indices = take(*used, product.indices);
  return product;
}

// As CSR or COO.
SparseTensor by_rows(const SparseTensor& a, const SparseTensor& b, const Dims& batch, DType dtype,
                     Layout layout) {
  Stack left = stack_of(broadcast_to(a, batch + a.shape().after(a.ndim() - 2)), dtype,
                        layout == Layout::csr);
  Stack right = stack_of(with_rank(b, batch.size() + 2), dtype, false);
  link(left, right);
  const kernels::SparseRows product = accumulate(left.rows, right.rows, b.size(-1));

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
                             const ProductShape& shape, DType dtype) {
  const SparseTensor left = shape.left(a);
  const SparseTensor right = shape.right(b);
  const Geometry& form = geometry_of(left);
  const bool is_listed = !form.compressed() || shape.right_is_vector;
  SparseTensor product =
      form.axis() == 1 && !is_listed
          ? by_rows(right.T(), left.T(), shape.batch, dtype, Layout::csr).T()
          : by_rows(left, right, shape.batch, dtype, is_listed ? Layout::coo : Layout::csr);
  if (shape.right_is_vector) product = product.select(-1, 0);
  if (shape.left_is_vector) product = product.select(shape.batch.size(), 0);
  if (is_listed || !form.blocked()) return product;

  const std::int64_t width =
      b.blocksize() ? geometry_of(b).block[1] : std::gcd(form.block[1], shape.columns);
  return converted(product, {form.layout, shape.full(), {form.block[0], width}});
}

}  // namespace sprat
