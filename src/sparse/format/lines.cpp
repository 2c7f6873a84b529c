#include "sparse/format/lines.hpp"

#include <algorithm>

#include "core/element.hpp"
#include "dense/rows.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/index/tabulate.hpp"

namespace sprat {

using kernels::Indices;

SparseTensor take_lines(const SparseTensor& a, const Geometry& geometry, Indices lines) {
  const Array starts = take(a.indptr(), lines);
  const Array offsets = Array::empty({saturating_sum(lines.size(), 1)}, DType::int64);
  auto* offset = offsets.mutable_data<std::int64_t>();
  offset[0] = 0;
  kernels::tabulate_into(offsets.narrow(0, 1, lines.size()),
                         [lines, all = Indices{a.indptr()}](std::int64_t i) {
                           return all[lines[i] + 1] - all[lines[i]];
                         });
  kernels::prefix_sums(offset, offsets.numel());
  const DType dtype = std::max(a.index_dtype(), index_dtype_for(offset[lines.size()]));
  return make_tensor(geometry, offsets.astype(dtype),
                     take_runs(a.indices(), starts, offsets).astype(dtype),
                     take_runs(a.values(), starts, offsets));
}

// The indices are copied, so that a small part does not keep a large pattern alive.
SparseTensor narrow_lines(const SparseTensor& a, const Geometry& geometry, Range lines) {
  const Indices offsets = a.indptr();
  const Range entries{offsets[lines.begin], offsets[lines.end]};
  return make_tensor(
      geometry, shifted(a.indptr().narrow(0, lines.begin, lines.size() + 1), -entries.begin, 0),
      a.indices().narrow(0, entries.begin, entries.size()).copy(),
      a.values().narrow(0, entries.begin, entries.size()));
}

SparseTensor keep_entries(const SparseTensor& a, Indices positions) {
  const Geometry& geometry = geometry_of(a);
  const Array indices = Array::empty(
      a.indices().shape().with(a.indices().ndim() - 1, positions.size()), a.index_dtype());
  take_into(a.indices(), indices.ndim() - 1, positions, indices);
  const Array indptr = geometry.compressed()
                           ? kernels::count_below(positions, a.indptr(), a.index_dtype())
                           : Array{};
  return make_tensor(geometry, indptr, indices, take(a.values(), positions));
}

}  // namespace sprat
