// Joining tensors. Compressed ones are laid end to end as one stack of lines, which are then put in
// order. Along the indexed dimension, a line of the result is one line from each in a row.
#include <algorithm>
#include <utility>
#include <vector>

#include "core/call.hpp"
#include "core/element.hpp"
#include "dense/rows.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/lines.hpp"
#include "sparse/select/dimensions.hpp"
#include "sparse/select/lookup.hpp"
#include "sprat/selection.hpp"

namespace sprat {
namespace {

using Parts = std::vector<SparseTensor>;

template <class Of>
std::vector<Array> each(const Parts& parts, const Of& of) {
  std::vector<Array> arrays;
  arrays.reserve(parts.size());
  for (const SparseTensor& part : parts) arrays.push_back(of(part));
  return arrays;
}

DType widest(const std::vector<Array>& indices, DType least = DType::int32) {
  for (const Array& index : indices) least = std::max(least, index.dtype());
  return least;
}

Array joined_values(const Parts& parts) {
  return concatenate(each(parts, [](const auto& part) { return part.values(); }), 0,
                     parts.front().dtype());
}

std::int64_t total_size(const Call& call, const Parts& parts, int dim) {
  std::int64_t size = 0;
  for (const SparseTensor& part : parts) size = saturating_sum(size, part.size(dim));
  if (size == kTooLarge) call.fail("dimension ", dim, " of the result would be too large");
  return size;
}

// The shapes agree but for the `free` dimensions from `first` on.
void expect_alike(const Call& call, const Parts& tensors, int first, int free) {
  const Dims& shape = tensors.front().shape();
  for (std::size_t i = 1; i < tensors.size(); ++i) {
    const Dims& other = tensors[i].shape();
    if (other.size() != shape.size() || other.first(first) != shape.first(first) ||
        other.after(first + free) != shape.after(first + free)) {
      call.fail("tensor ", i, " has shape ", other, ", but tensor 0 has shape ", shape);
    }
  }
}

const SparseTensor& first_of(const Call& call, const Parts& tensors) {
  if (tensors.empty()) call.fail("needs at least one tensor");
  return tensors.front();
}

// All in one dtype, and in the form of the first.
Parts conformed(const Parts& tensors) {
  Geometry form = geometry_of(tensors.front());
  DType dtype = tensors.front().dtype();
  for (const SparseTensor& tensor : tensors) {
    form = form.fitted(tensor.shape().first(form.ndim()));
    dtype = promote(dtype, tensor.dtype());
  }
  Parts parts;
  parts.reserve(tensors.size());
  for (const SparseTensor& tensor : tensors) {
    const Geometry geometry = form.fitted(tensor.shape().first(form.ndim()));
    parts.push_back(converted(tensor, geometry).astype(dtype));
  }
  return parts;
}

// Each part moved along `dim`, which is stored with its entries, to its place among them all.
Parts side_by_side(const Parts& parts, int dim, std::int64_t size) {
  Parts moved;
  moved.reserve(parts.size());
  std::int64_t shift = 0;
  for (const SparseTensor& part : parts) {
    const Geometry geometry = geometry_of(part).resized(dim, size);
    if (geometry.compressed()) {
      const Array indices = shifted(part.indices(), shift, size);
      moved.push_back(
          make_tensor(geometry, part.indptr().astype(indices.dtype()), indices, part.values()));
    } else {
      Coordinates all = part.pattern().coordinates();
      all[dim] = shifted(all[dim], shift, size);
      moved.push_back(make_tensor(geometry, {}, all.stacked(part.nnz(), all[dim].dtype()),
                                  part.values(), Order::any));
    }
    shift += part.size(dim);
  }
  return moved;
}

// The parts' lines, or their COO entries, one part after another.
SparseTensor end_to_end(const Parts& parts, const Geometry& geometry) {
  const Array values = joined_values(parts);
  const std::vector<Array> indices = each(parts, [](const auto& part) { return part.indices(); });
  if (!geometry.compressed()) {
    return make_tensor(geometry, {}, concatenate(indices, 1, widest(indices)), values, Order::any);
  }
  std::int64_t entries = 0;
  std::vector<Array> offsets = each(parts, [&](const SparseTensor& part) {
    const Array starts = part.indptr().narrow(0, 0, part.indptr().numel() - 1);
    return shifted(starts, std::exchange(entries, entries + part.nnz()), values.size(0) + 1);
  });
  const DType dtype = widest(indices, index_dtype_for(entries));
  offsets.push_back(Array::of({entries}));
  return make_tensor(geometry, concatenate(offsets, 0, dtype), concatenate(indices, 0, dtype),
                     values);
}

// Every part's lines fall into `outer` equal runs. This takes a run from each part in turn.
SparseTensor interleaved(const Parts& parts, std::int64_t outer, const Geometry& geometry) {
  SparseTensor stacked = end_to_end(parts, geometry);
  if (outer <= 1) return stacked;
  std::int64_t first = 0;
  const std::vector<Array> runs = each(parts, [&](const SparseTensor& part) {
    const std::int64_t lines = geometry_of(part).total_lines();
    return arange(lines, std::exchange(first, first + lines)).reshape({outer, lines / outer});
  });
  return take_lines(stacked, geometry, concatenate(runs, 1, widest(runs)));
}

// On the union of the patterns, with zeros where a part has no entry.
SparseTensor cat_values(const Parts& parts, int dim) {
  const Geometry& geometry = geometry_of(parts.front());
  Parts lists;
  for (const SparseTensor& part : parts) {
    lists.push_back(part.with_values(Array::empty({part.nnz(), 0}, part.dtype())).to(Layout::coo));
  }
  const SparseTensor all = end_to_end(lists, {Layout::coo, geometry.shape});
  const SparseTensor both = geometry.compressed() ? converted(all, geometry) : all.coalesce();
  const Points points = points_of(both.pattern());
  return both.with_values(
      concatenate(each(parts, [&](const auto& part) { return values_at(part, points); }),
                  value_dim(parts.front(), dim), both.dtype()));
}

// For parts of one form, without blocks.
SparseTensor cat_grids(const Call& call, const Parts& parts, int dim) {
  const Geometry& first = geometry_of(parts.front());
  if (dim >= first.ndim()) return cat_values(parts, dim);
  const std::int64_t size = total_size(call, parts, dim);
  const Geometry geometry = first.resized(dim, size);
  if (first.counts_lines(dim)) {
    return interleaved(parts, volume(first.shape.first(std::min(dim, first.batch_dim()))),
                       geometry);
  }
  const Parts moved = side_by_side(parts, dim, size);
  if (!first.compressed()) return end_to_end(moved, geometry);

  const std::int64_t lines = geometry.total_lines();
  const SparseTensor pieces = interleaved(moved, lines, geometry);
  const Array indptr = pieces.indptr().narrow(0, 0, lines + 1, std::ssize(parts)).copy();
  return make_tensor(geometry, indptr, pieces.indices(), pieces.values());
}

Parts grids_of(Parts parts) {
  for (SparseTensor& part : parts) part = as_grid(part);
  return parts;
}

SparseTensor cat_along(const Call& call, const Parts& tensors, int dim) {
  total_size(call, tensors, dim);
  const Parts parts = conformed(tensors);
  const Geometry& geometry = geometry_of(parts.front());
  const int grid_dim = dim < geometry.ndim() ? dim : dim + geometry.block_shape().size();
  return from_grid(cat_grids(call, grids_of(parts), grid_dim), geometry.layout);
}

}  // namespace

SparseTensor cat(const Parts& tensors, int dim) {
  const Call call{"cat"};
  dim = call.dimension(dim, first_of(call, tensors).ndim());
  expect_alike(call, tensors, dim, 1);
  return cat_along(call, tensors, dim);
}

SparseTensor stack(const Parts& tensors, int dim) {
  const Call call{"stack"};
  dim = call.dimension(dim, first_of(call, tensors).ndim() + 1);
  expect_alike(call, tensors, 0, 0);
  Parts parts = conformed(tensors);
  for (SparseTensor& part : parts) part = unsqueezed(part, dim);
  return cat_along(call, parts, dim);
}

SparseTensor block_diag(const Parts& tensors) {
  const Call call{"block_diag"};
  const Geometry& first = geometry_of(first_of(call, tensors));
  expect_matrix(call, first);
  const int rows = first.batch_dim();
  expect_alike(call, tensors, rows, 2);
  for (const int dim : {rows, rows + 1}) total_size(call, tensors, dim);

  const Parts parts = conformed(tensors);
  const Parts grids = grids_of(parts);
  const int indexed = rows + 1 - first.axis();
  const Parts moved = side_by_side(grids, indexed, total_size(call, grids, indexed));
  return from_grid(cat_grids(call, moved, rows + first.axis()), parts.front().layout());
}

}  // namespace sprat
