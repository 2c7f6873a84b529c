#include "ops/foreign_lines.hpp"

#include <algorithm>
#include <functional>

#include "core/call.hpp"
#include "core/element.hpp"
#include "dense/index.hpp"
#include "dense/rows.hpp"
#include "kernels/index/tabulate.hpp"
#include "kernels/sort/group_by.hpp"
#include "kernels/sort/sort_lines.hpp"
#include "kernels/spgemm/spgemm.hpp"
#include "kernels/spmm/transposed.hpp"
#include "sparse/format/invariants.hpp"
#include "sparse/format/lines.hpp"

namespace sprat::foreign {
namespace {

// It must not outlive the call.
SparseTensor borrowed(const Lines& a) {
  return make_tensor({Layout::csr, {a.count(), a.extent}}, a.indptr, a.indices, a.values);
}

void check(const Call& call, const Lines& a) {
  check_indptr(call, a.indptr, a.indices.numel());
  static_cast<void>(CheckedIndex{call, "indices", a.indices, a.extent});
}

}  // namespace

bool is_canonical(const Lines& a) {
  const kernels::IndexSummary offsets = kernels::summarize(a.indptr);
  if (!offsets.sorted() || offsets.least != 0 || offsets.greatest != a.indices.numel())
    return false;
  const kernels::IndexSummary indices = kernels::summarize(a.indices);
  return indices.within(a.extent) && rises_within_lines(borrowed(a).pattern(), indices);
}

void transposed_spmv(const Lines& a, const Array& x, const Array& out) {
  const Call call{"matmul"};
  check(call, a);
  call.expect_size("x", x, 0, a.count(), "lines");
  call.expect_size("out", out, 0, a.extent, "indices");
  kernels::transposed_spmv({a.indptr, a.indices, a.values, x, out, /*are_distinct=*/false});
}

Lines multiply(const Lines& a, const Lines& b) {
  const Call call{"matmul"};
  if (a.extent != b.count()) call.fail("the inner sizes are ", a.extent, " and ", b.count());
  check(call, a);
  const bool b_is_canonical = is_canonical(b);
  if (!b_is_canonical) check(call, b);

  const DType dtype = a.values.dtype();
  const DType index = std::max(
      {a.indices.dtype(), b.indices.dtype(), index_dtype_for(std::max(a.count(), b.extent))});
  const auto rows_of = [=](const Lines& x, bool rises) -> kernels::SparseRows {
    return {x.indptr.astype(index), x.indices.astype(index), x.values.astype(wide_dtype(dtype)),
            rises};
  };
  const kernels::SparseRows product =
      kernels::spgemm(rows_of(a, false), rows_of(b, b_is_canonical), b.extent);
  return {product.offsets, product.indices, product.values.astype(dtype), b.extent};
}

Lines transpose(const Lines& a) {
  check(Call{"transpose"}, a);
  const Array lines = Array::empty(a.indices.shape(), index_dtype_for(a.count()));
  kernels::offsets_to_keys(a.indptr, lines);
  const kernels::SortedPairs sorted = kernels::sort_pairs({.major = {a.indices, a.extent},
                                                           .minor = {lines, a.count()},
                                                           .minors_rise = true,
                                                           .dtype = a.indices.dtype(),
                                                           .tags = a.values});
  const kernels::Grouped& moved = sorted.by_major;
  return {moved.offsets, sorted.minors, moved.order ? *moved.order : a.values.copy(), a.count()};
}

// Only the lines that are read are checked, so that a few cost little however many there are.
Lines select(const Lines& a, const Array& lines) {
  const Call call{"select"};
  const Array chosen = CheckedIndex{call, "lines", lines, a.count()}.values;
  const kernels::Indices line = chosen;
  const auto is_faulty = [line, at = kernels::Indices{a.indptr},
                          entries = a.indices.numel()](std::int64_t i) {
    return at[line[i]] < 0 || at[line[i]] > at[line[i] + 1] || at[line[i] + 1] > entries;
  };
  if (const auto i = parallel_find(line.size(), is_faulty))
    call.fail("indptr gives line ", line[*i], " entries that are not there");
  const SparseTensor taken = take_lines(borrowed(a), {Layout::csr, {line.size(), a.extent}}, line);
  return {taken.indptr(), taken.indices(), taken.values(), a.extent};
}

void sort(const Lines& a) {
  const Call call{"sort_indices"};
  check_indptr(call, a.indptr, a.indices.numel());
  const std::int64_t size = CheckedIndex{call, "indices", a.indices, std::nullopt}.size;
  if (a.values.dtype() == a.indices.dtype()) {
    kernels::sort_lines(a.indptr, a.indices, size, a.values);
    return;
  }
  const Array order = kernels::tabulate(a.indices.numel(), a.indices.dtype(), std::identity{});
  const Array unsorted = a.values.copy();
  kernels::sort_lines(a.indptr, a.indices, size, order);
  take_into(unsorted, 0, order, a.values);
}

}  // namespace sprat::foreign
