#include "sparse/format/entries.hpp"

#include "core/element.hpp"
#include "dense/rows.hpp"
#include "kernels/index/tabulate.hpp"

namespace sprat {
namespace {

// A tile is all that one index of the target stands for: its block, and the dimensions that are
// listed here but dense there.
SparseTensor assemble_tiles(const Entries& entries, const Geometry& target) {
  const int ndim = target.ndim();
  Coordinates outer = entries.coordinates.first(ndim);
  Coordinates inner;
  for (int d = target.batch_dim(); target.blocked() && d < ndim; ++d) {
    const std::int64_t side = target.block_side(d);
    inner.push_back(kernels::map_indices(outer[d], index_dtype_for(side),
                                         [side](std::int64_t i) { return i % side; }));
    outer[d] = kernels::map_indices(outer[d], outer[d].dtype(),
                                    [side](std::int64_t i) { return i / side; });
  }
  const Arrangement tiles = arrange(outer, entries.count(), target.grid(), entries.index_dtype);

  const Dims listed = Dims{tiles.entries()} + target.block_shape() + entries.shape.after(ndim);
  const Dims dense = entries.values.shape().after(1);
  const Array values = Array::zeros(listed + dense, entries.values.dtype());
  if (values.numel() > 0) {
    const Coordinates places =
        Coordinates{tiles.entry_of_elements()} + inner + entries.coordinates.after(ndim);
    put(values.reshape(Dims{volume(listed)} + dense), linearize(places, entries.count(), listed),
        entries.values);
  }
  return make_tensor(target, tiles.indptr, tiles.indices, values);
}

}  // namespace

Entries Entries::of(const SparseTensor& tensor) {
  const SparseTensor unique = canonical(tensor);
  return {geometry_of(unique).shape, unique.pattern().coordinates(), element_values(unique),
          unique.index_dtype()};
}

Entries Entries::spread(int ndim) const {
  const int added = ndim - shape.size();
  if (added <= 0) return *this;
  const Dims listed = values.shape().first(1 + added);
  const Coordinates places = delinearize(arange(volume(listed)), listed);
  return {shape + listed.after(1), coordinates.take(places[0]) + places.after(1),
          values.reshape(Dims{volume(listed)} + values.shape().after(1 + added)), index_dtype};
}

SparseTensor assemble(const Entries& entries, const Geometry& target) {
  if (entries.shape.size() < target.ndim()) return assemble(entries.spread(target.ndim()), target);
  if (target.blocked() || entries.shape.size() > target.ndim()) {
    return assemble_tiles(entries, target);
  }
  const Arrangement sorted =
      arrange(entries.coordinates, entries.count(), target, entries.index_dtype);
  return make_tensor(target, sorted.indptr, sorted.indices, sorted.values_from(entries.values));
}

SparseTensor converted(const SparseTensor& tensor, const Geometry& target) {
  const Geometry& own = geometry_of(tensor);
  if (own == target) return tensor;
  const bool same_blocks = own.blocked() && own.block == target.block;
  if (own.ndim() != target.ndim() || (target.blocked() && !same_blocks)) {
    return assemble(Entries::of(tensor), target);
  }
  const Pattern& pattern = tensor.pattern();
  const Array values = target.blocked() ? tensor.values() : element_values(tensor);
  if (own.compressed() && target.compressed() && can_carry(values)) {
    const Carried moved =
        arrange_carrying(pattern.coordinates(), values, target, tensor.index_dtype());
    return make_tensor(target, moved.indptr, moved.indices, moved.values);
  }
  const Arrangement& kept = pattern.arranged(target.layout);
  return make_tensor(target, kept.indptr, kept.indices, kept.values_from(values));
}

}  // namespace sprat
