// `a[...]`. Slices and positions are applied first, since they only shrink the tensor. Index arrays
// that each run along a dimension of their own then select in turn, and any others pick points.
#include <algorithm>
#include <vector>

#include "dense/rows.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/select/dimensions.hpp"
#include "sparse/select/lookup.hpp"
#include "sparse/select/selectors.hpp"
#include "sprat/selection.hpp"

namespace sprat {
namespace {

using enum Selector::Kind;

// The index arrays, and the dimension that each is for once the positions' dimensions are gone.
struct Arrays {
  std::vector<Array> indices;
  Dims dims;
};

Arrays arrays_of(const Selection& selection) {
  Arrays arrays;
  int dim = 0;
  for (const Selector& selector : selection.selectors) {
    if (selector.kind == array) {
      arrays.indices.push_back(selector.array);
      arrays.dims.push_back(dim);
    }
    dim += selector.kind == position ? 0 : 1;
  }
  return arrays;
}

// Whether each array gives one dimension of the result, in the place of the one that it indexes.
bool are_separable(const Arrays& arrays, const Selection& selection) {
  if (selection.points.size() != arrays.dims.size()) return false;
  for (int k = 0; k < arrays.dims.size(); ++k) {
    const Dims own = Dims::filled(arrays.dims.size(), 1).with(k, selection.points[k]);
    if (arrays.indices[static_cast<std::size_t>(k)].shape() != own) return false;
    if (arrays.dims[k] != selection.place + k) return false;
  }
  return true;
}

// All but the index arrays.
SparseTensor narrowed(SparseTensor a, const Selection& selection) {
  std::vector<Selector> own = selection.selectors;
  std::erase_if(own, [](const Selector& selector) { return selector.kind == new_axis; });
  // Whole lines go first, so that the entries of the others are never read.
  const Geometry geometry = geometry_of(a);
  for (const bool lines : {true, false}) {
    for (int d = 0; d < a.ndim(); ++d) {
      const Selector& selector = own[static_cast<std::size_t>(d)];
      if (selector.kind != array && geometry.counts_lines(d) == lines)
        a = slice(a, d, selector.steps);
    }
  }
  for (int d = a.ndim() - 1; d >= 0; --d) {
    if (own[static_cast<std::size_t>(d)].kind == position) a = a.select(d, 0);
  }
  int dim = 0;
  for (const Selector& selector : selection.selectors) {
    if (selector.kind == new_axis) a = unsqueezed(a, dim);
    dim += selector.kind == position ? 0 : 1;
  }
  return a;
}

// Whether one of `a`'s sparse dimensions is still there in the result.
bool keeps_a_sparse_dimension(const SparseTensor& a, const Selection& selection, bool separable) {
  int dim = 0;
  for (const Selector& selector : selection.selectors) {
    if (selector.kind == new_axis) continue;
    const bool kept = selector.kind == steps || (selector.kind == array && separable);
    if (kept && dim >= a.batch_dim() && dim < a.batch_dim() + a.sparse_dim()) return true;
    ++dim;
  }
  return false;
}

Points points_of(const Arrays& arrays, const Dims& shape) {
  Points points{{}, volume(shape)};
  for (const Array& index : arrays.indices) {
    points.coordinates.push_back(index.expand(shape).contiguous().reshape({points.count}));
  }
  return points;
}

// The points are in adjacent dense dimensions, so the pattern stays as it is.
SparseTensor pick_in_values(const SparseTensor& a, const Arrays& arrays, const Dims& shape) {
  const int first = value_dim(a, static_cast<int>(arrays.dims[0]));
  const Dims& own = a.values().shape();
  const Dims picked = own.after(first).first(arrays.dims.size());
  const Dims rest = own.after(first + picked.size());
  const Points points = points_of(arrays, shape);
  const Array values = Array::empty(own.first(first) + Dims{points.count} + rest, a.dtype());
  take_into(a.values().reshape(own.first(first) + Dims{volume(picked)} + rest), first,
            linearize(points.coordinates, points.count, picked), values);
  return a.with_values(values.reshape(own.first(first) + shape + rest));
}

// Each element is repeated for every point that names it.
SparseTensor pick_entries(const SparseTensor& a, const Arrays& arrays, const Selection& selection) {
  const Entries entries = Entries::of(a).spread(static_cast<int>(arrays.dims.back()) + 1);
  Coordinates picked;
  Coordinates kept;
  Dims picked_shape;
  Dims kept_shape;
  for (int d = 0; d < entries.shape.size(); ++d) {
    const bool is_picked = std::ranges::find(arrays.dims, d) != arrays.dims.end();
    (is_picked ? picked : kept).push_back(entries.coordinates[d]);
    (is_picked ? picked_shape : kept_shape).push_back(entries.shape[d]);
  }
  const Matches matches =
      match({picked, entries.count()}, points_of(arrays, selection.points), picked_shape);
  kept = kept.take(matches.left);
  const int place = selection.place;
  const Dims shape = kept_shape.first(place) + selection.points + kept_shape.after(place);
  return assemble(
      {shape, kept.first(place) + delinearize(matches.right, selection.points) + kept.after(place),
       take(entries.values, matches.left), a.index_dtype()},
      {Layout::coo, shape});
}

}  // namespace

std::variant<SparseTensor, Array> subscript(const SparseTensor& a,
                                            const std::vector<Subscript>& subscripts) {
  const Selection selection = read_subscripts(Call{"subscript"}, a.shape(), subscripts);
  const Arrays arrays = arrays_of(selection);
  const bool separable = are_separable(arrays, selection);
  const bool is_sparse = keeps_a_sparse_dimension(a, selection, separable);

  SparseTensor part = narrowed(a, selection);
  const int ndim = geometry_of(part).ndim();
  if (separable) {
    for (int k = 0; k < arrays.dims.size(); ++k) {
      const Array& index = arrays.indices[static_cast<std::size_t>(k)];
      part = take_slices(part, static_cast<int>(arrays.dims[k]), index.reshape({index.numel()}));
    }
  } else if (selection.place >= ndim && arrays.dims[0] == selection.place &&
             arrays.dims.back() == selection.place + arrays.dims.size() - 1) {
    part = pick_in_values(part, arrays, selection.points);
  } else if (!is_sparse && arrays.dims.size() == ndim && arrays.dims.back() == ndim - 1) {
    return values_at(part, points_of(arrays, selection.points))
        .reshape(selection.points + dense_shape_of(part));
  } else {
    part = pick_entries(part, arrays, selection);
  }
  if (!is_sparse) return part.to_dense();
  return detached(canonical(part), a);
}

}  // namespace sprat
