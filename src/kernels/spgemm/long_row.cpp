// Method. The row's products are written out, sorted by column, and added up in the order that the
// sort keeps. That is several times the work of a table, but every step is parallel.
//
// Workspace: a few indices and a value for each product, of which there are no more than `b` has
// entries, if `a` is canonical.
#include "kernels/spgemm/long_row.hpp"

#include <array>

#include "core/element.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/index/tabulate.hpp"
#include "kernels/simd/scalar_lanes.hpp"
#include "kernels/sort/group_by.hpp"

namespace sprat::kernels {

SparseRows accumulate_long_row(const SparseRows& a, const SparseRows& b, std::int64_t columns,
                               std::int64_t row) {
  const Indices a_offsets = a.offsets;
  const Indices b_offsets = b.offsets;
  const Indices b_rows = Indices{a.indices}.from(a_offsets[row]);
  const std::int64_t entries = a_offsets[row + 1] - a_offsets[row];
  const Array starts = tabulate(entries + 1, DType::int64, [=](std::int64_t p) {
    return p == 0 ? 0 : b_offsets[b_rows[p - 1] + 1] - b_offsets[b_rows[p - 1]];
  });
  auto* start = starts.mutable_data<std::int64_t>();
  prefix_sums(start, entries + 1);

  // Each product's entry in the row of `a`, and in `b`.
  const std::int64_t products = start[entries];
  const Array in_a = Array::empty({products}, index_dtype_for(entries));
  offsets_to_keys(starts, in_a);
  const Array in_b = tabulate(products, b.offsets.dtype(), [=, p = Indices{in_a}](std::int64_t i) {
    return b_offsets[b_rows[p[i]]] + i - start[p[i]];
  });
  const Array named = map_indices(
      in_b, b.indices.dtype(), [index = Indices{b.indices}](std::int64_t q) { return index[q]; });
  const Grouped same = group_by_compact(std::array{Key{named, columns}}, products);

  const Indices runs = same.offsets;
  const Indices order = same.order;
  const std::int64_t count = runs.size() - 1;
  SparseRows out{
      {},
      tabulate(count, named.dtype(),
               [=, column = Indices{named}](std::int64_t k) { return column[order.map(runs[k])]; }),
      Array::empty({count}, a.values.dtype())};
  visit_dtype(a.values.dtype(), [&]<class T>(std::type_identity<T>) {
    using Number = Wide<T>;
    const Number* weights = a.values.data<Number>() + a_offsets[row];
    const auto* values = b.values.data<Number>();
    auto* sums = out.values.mutable_data<Number>();
    parallel_ranges(count, 1 + count * kLightGrain / 4 / (products + 1),
                    [=, p = Indices{in_a}, q = Indices{in_b}](Range range) {
                      for (std::int64_t k = range.begin; k < range.end; ++k) {
                        Number sum{0};
                        for (std::int64_t i = runs[k]; i < runs[k + 1]; ++i) {
                          sum = ScalarLanes<Number>::mul_add(weights[p[order.map(i)]],
                                                             values[q[order.map(i)]], sum);
                        }
                        sums[k] = sum;
                      }
                    });
  });
  return out;
}

}  // namespace sprat::kernels
