#include "sparse/select/slice.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/element.hpp"
#include "dense/overlap.hpp"
#include "dense/rows.hpp"
#include "kernels/index/positions.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/index/tabulate.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/lines.hpp"

namespace sprat {
namespace {

using kernels::Indices;

// The least and the greatest position, and one more.
Range span_of(Steps steps) {
  if (steps.count == 0) return {0, 0};
  const std::int64_t last = steps.start + (steps.count - 1) * steps.step;
  return {std::min(steps.start, last), std::max(steps.start, last) + 1};
}

// The blocks that are touched come first, so that the rest are never expanded.
SparseTensor slice_blocks(const SparseTensor& a, int dim, Steps steps) {
  const std::int64_t side = geometry_of(a).block_side(dim);
  if (side == 1) return from_grid(slice(as_grid(a), dim, steps), a.layout());
  const Range span = span_of(steps);
  const Range blocks{span.begin / side, ceil_div(span.end, side)};
  SparseTensor touched =
      from_grid(slice(as_grid(a), dim, {blocks.begin, blocks.size()}), a.layout());
  if (steps.step == 1 && steps.count == blocks.size() * side) return touched;
  steps.start -= blocks.begin * side;
  return slice(converted(touched, geometry_of(touched).unblocked()), dim, steps);
}

SparseTensor select_lines(const SparseTensor& a, int dim, Indices chosen) {
  const Geometry& geometry = geometry_of(a);
  const Geometry result = geometry.resized(dim, chosen.size());
  const Dims lines = geometry.line_shape();
  if (lines.size() == 1) return take_lines(a, result, chosen);
  const int line_dim = std::min(dim, geometry.batch_dim());
  const std::int64_t inner = volume(lines.after(line_dim + 1));
  const auto source_of = [=, size = lines[line_dim]](std::int64_t i) {
    const std::int64_t slice = i / inner;
    return (slice / chosen.size() * size + chosen[slice % chosen.size()]) * inner + i % inner;
  };
  return take_lines(
      a, result,
      kernels::tabulate(result.total_lines(), index_dtype_for(volume(lines)), source_of));
}

SparseTensor slice_lines(const SparseTensor& a, int dim, Steps steps) {
  const Geometry& geometry = geometry_of(a);
  if (steps.step != 1 || !geometry.is_outermost(dim)) {
    return select_lines(a, dim, arange(steps.count, steps.start, steps.step));
  }
  const std::int64_t inner =
      volume(geometry.line_shape().after(std::min(dim, geometry.batch_dim()) + 1));
  return narrow_lines(a, geometry.resized(dim, steps.count),
                      {steps.start * inner, (steps.start + steps.count) * inner});
}

// The same entries, with `dim` numbered by `steps`, on which they all lie.
SparseTensor renumbered(const SparseTensor& a, int dim, Steps steps) {
  const Geometry geometry = geometry_of(a).resized(dim, steps.count);
  const auto renumber = [&](const Array& along) {
    return kernels::map_indices(along, along.dtype(), [steps](std::int64_t i) {
      return steps.step == 1 ? i - steps.start : (i - steps.start) / steps.step;
    });
  };
  if (geometry.compressed() && steps.step > 0) {
    return make_tensor(geometry, a.indptr(), renumber(a.indices()), a.values());
  }
  Coordinates coordinates = a.pattern().coordinates();
  if (steps.step < 0) {
    // Counted from the far end, a small position can become a large one.
    const DType dtype = std::max(a.index_dtype(), index_dtype_for(steps.count - 1));
    coordinates[dim] = renumber(coordinates[dim].astype(dtype));
    return assemble({geometry.shape, coordinates, a.values(), a.index_dtype()}, geometry);
  }
  coordinates[dim] = renumber(coordinates[dim]);
  return make_tensor(geometry, {}, coordinates.stacked(a.nnz(), a.index_dtype()), a.values());
}

// Along a dimension whose positions are stored with each entry.
SparseTensor slice_entries(const SparseTensor& a, int dim, Steps steps) {
  const Geometry& geometry = geometry_of(a);
  const Array along = geometry.compressed() ? a.indices() : a.indices().select(0, dim);
  const Range span = span_of(steps);
  const SparseTensor kept = Indices{along}.visit([&](const auto* index) {
    if (steps.step == 1 && geometry.is_outermost(dim)) {
      const std::int64_t begin = std::lower_bound(index, index + a.nnz(), span.begin) - index;
      const std::int64_t count = std::lower_bound(index, index + a.nnz(), span.end) - index - begin;
      return make_tensor(geometry, {}, a.indices().narrow(1, begin, count).copy(),
                         a.values().narrow(0, begin, count));
    }
    const std::int64_t step = std::abs(steps.step);
    return keep_entries(a, kernels::positions_where(a.nnz(), [=](std::int64_t p) {
                          return index[p] >= span.begin && index[p] < span.end &&
                                 (step == 1 || (index[p] - span.begin) % step == 0);
                        }));
  });
  return renumbered(kept, dim, steps);
}

// Of a compressed tensor's other axis, by an index that rises, and so keeps each line in order.
SparseTensor filter_entries(const SparseTensor& a, int dim, Indices index) {
  const Array table = kernels::tabulate(a.size(dim), a.index_dtype(), [](auto) { return -1; });
  put(table, index, arange(index.size()).astype(table.dtype()));
  return kernels::visit_index_dtype(a.index_dtype(), [&]<class I>(std::type_identity<I>) {
    const I* place = table.data<I>();
    const I* along = a.indices().data<I>();
    const Array kept =
        kernels::positions_where(a.nnz(), [=](std::int64_t p) { return place[along[p]] >= 0; });
    return make_tensor(geometry_of(a).resized(dim, index.size()),
                       kernels::count_below(kept, a.indptr(), a.index_dtype()),
                       kernels::map_indices(kept, a.index_dtype(),
                                            [=](std::int64_t p) { return place[along[p]]; }),
                       take(a.values(), kept));
  });
}

bool can_filter(const SparseTensor& a, int dim, Indices index) {
  const Geometry& geometry = geometry_of(a);
  if (!geometry.compressed() || geometry.blocked()) return false;
  const kernels::IndexSummary summary = kernels::summarize(index);
  return summary.sorted() && summary.repeats == 0 && kernels::table_pays(a.size(dim), a.nnz()) &&
         index_dtype_for(index.size()) <= a.index_dtype();
}

// Each element is repeated for every place at which the index names its coordinate.
SparseTensor select_entries(const SparseTensor& a, int dim, const Array& index) {
  const Entries entries = Entries::of(a);
  const Matches matches =
      match({{entries.coordinates[dim]}, entries.count()}, {{index}, index.numel()}, {a.size(dim)});
  Coordinates coordinates = entries.coordinates.take(matches.left);
  coordinates[dim] = matches.right;
  const Geometry geometry = geometry_of(a).unblocked().resized(dim, index.numel());
  return assemble(
      {geometry.shape, coordinates, take(entries.values, matches.left), a.index_dtype()}, geometry);
}

}  // namespace

SparseTensor slice(const SparseTensor& a, int dim, Steps steps) {
  if (steps.count <= 1) steps = {steps.count == 0 ? 0 : steps.start, steps.count};
  if (steps.step == 1 && steps.count == a.size(dim)) return a;
  const Geometry& geometry = geometry_of(a);
  if (dim >= geometry.ndim()) {
    return a.with_values(
        a.values().narrow(value_dim(a, dim), steps.start, steps.count, steps.step));
  }
  if (geometry.blocked()) return slice_blocks(a, dim, steps);
  return geometry.counts_lines(dim) ? slice_lines(a, dim, steps)
                                    : slice_entries(canonical(a), dim, steps);
}

SparseTensor take_slices(const SparseTensor& a, int dim, const Array& index) {
  const Geometry& geometry = geometry_of(a);
  if (dim >= geometry.ndim()) {
    const int along = value_dim(a, dim);
    const Array values = Array::empty(a.values().shape().with(along, index.numel()), a.dtype());
    take_into(a.values(), along, index, values);
    return a.with_values(values);
  }
  const bool whole_lines =
      geometry.counts_lines(dim) && (!geometry.blocked() || dim < geometry.batch_dim());
  if (whole_lines) return select_lines(a, dim, index);
  return can_filter(a, dim, index) ? filter_entries(a, dim, index) : select_entries(a, dim, index);
}

SparseTensor detached(const SparseTensor& part, const SparseTensor& whole) {
  const bool shares = part.values().numel() == 0 || may_overlap(part.values(), whole.values());
  return shares ? part.copy() : part;
}

}  // namespace sprat
