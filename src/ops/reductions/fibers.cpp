#include "ops/reductions/fibers.hpp"

#include "dense/rows.hpp"
#include "sparse/format/match.hpp"

namespace sprat {
namespace {

// CSR if just the matrix's columns go, and CSC if just its rows do.
std::optional<Layout> layout_of_fibers(const Geometry& geometry, const Dims& kept) {
  const int rows = geometry.batch_dim();
  if (rows < 0 || kept.size() != rows + 1 || (rows > 0 && kept[rows - 1] != rows - 1))
    return std::nullopt;
  return kept.back() == rows ? Layout::csr : Layout::csc;
}

}  // namespace

bool is_stored_as_fibers(const Geometry& geometry, const Dims& kept) {
  return kept.empty() || layout_of_fibers(geometry, kept) == geometry.layout;
}

Fibers Fibers::of(const Pattern& pattern, const Dims& kept) {
  const Geometry& geometry = pattern.geometry();
  const Dims shape = picked(geometry.shape, kept);
  const std::int64_t count = pattern.elements();
  if (kept.empty()) return {shape, {Array::of<std::int64_t>({0, count}), std::nullopt}};

  const std::optional<Layout> layout = layout_of_fibers(geometry, kept);
  if (layout && (layout == geometry.layout || kernels::table_pays(volume(shape), count))) {
    const Arrangement& lines = pattern.arranged(*layout);
    return {shape, {lines.indptr, lines.firsts}};
  }
  const Coordinates coordinates = picked(pattern.coordinates(), kept);
  const kernels::Grouped groups = group_by_position(coordinates, count, shape);
  const Array starts = groups.offsets.narrow(0, 0, groups.offsets.numel() - 1);
  return {shape, groups, coordinates.take(groups.order ? take(*groups.order, starts) : starts)};
}

}  // namespace sprat
