#include "sparse/pattern.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <utility>

#include "core/element.hpp"
#include "core/lazy.hpp"
#include "core/parallel.hpp"
#include "dense/rows.hpp"
#include "kernels/index_scan.hpp"

namespace sprat {
namespace {

std::vector<Array> rows_of(const Array& matrix) {
  std::vector<Array> rows;
  rows.reserve(static_cast<std::size_t>(matrix.size(0)));
  for (std::int64_t d = 0; d < matrix.size(0); ++d) rows.push_back(matrix.select(0, d));
  return rows;
}

// Fills `result` (dimensions, elements), given each block's line, counted over the whole batch.
template <class I>
void expand_blocks(const Geometry& geometry, kernels::Indices lines, kernels::Indices indices,
                   const Array& result) {
  const Dims line_shape = geometry.batch() + Dims{geometry.lines()};
  const int row_dim = geometry.batch_dim();
  const std::int64_t area = geometry.block[0] * geometry.block[1];
  const std::int64_t elements = result.size(1);
  I* out = result.mutable_data<I>();
  parallel_ranges(lines.size(), kLightGrain / 16, [&](Range range) {
    for (std::int64_t p = range.begin; p < range.end; ++p) {
      Dims at = unravel(lines[p], line_shape) + Dims{indices[p]};
      if (geometry.axis() == 1) std::swap(at[row_dim], at[row_dim + 1]);
      for (int d = 0; d < row_dim; ++d) std::fill_n(out + d * elements + p * area, area, at[d]);
      I* row = out + row_dim * elements + p * area;
      I* column = row + elements;
      for (std::int64_t i = 0; i < geometry.block[0]; ++i) {
        for (std::int64_t j = 0; j < geometry.block[1]; ++j) {
          *row++ = static_cast<I>(at[row_dim] * geometry.block[0] + i);
          *column++ = static_cast<I>(at[row_dim + 1] * geometry.block[1] + j);
        }
      }
    }
  });
}

constexpr Layout transpose_of(Layout layout) {
  switch (layout) {
    case Layout::csr: return Layout::csc;
    case Layout::csc: return Layout::csr;
    case Layout::bsr: return Layout::bsc;
    case Layout::bsc: return Layout::bsr;
    default: return layout;
  }
}

}  // namespace

struct Pattern::Storage {
  Storage(const Array& indptr, const Array& indices)
      : own{indptr.read_only(), indices.read_only()} {}

  Arrangement own;
  // By the axis of the pattern that asks, since a transpose shares this, and then by layout.
  std::array<std::array<Lazy<Arrangement>, 5>, 2> kept;
};

Pattern::Pattern(Geometry geometry, const Array& indptr, const Array& indices)
    : geometry_(std::move(geometry)), storage_(std::make_shared<Storage>(indptr, indices)) {}

const Array& Pattern::indptr() const noexcept { return storage_->own.indptr; }

const Array& Pattern::indices() const noexcept { return storage_->own.indices; }

DType Pattern::coordinate_dtype() const {
  std::int64_t largest = geometry_.compressed() ? geometry_.total_lines() : 0;
  if (is_blocked(geometry_.layout)) {
    largest = std::max(largest, *std::ranges::max_element(geometry_.shape));
  }
  return std::max(indices().dtype(), index_dtype_for(largest));
}

std::vector<Array> Pattern::coordinates() const {
  if (!geometry_.compressed()) return rows_of(indices());

  const Array lines = Array::empty({nnz()}, coordinate_dtype());
  kernels::offsets_to_keys(indptr(), lines);
  if (geometry_.batch_dim() == 0 && !is_blocked(geometry_.layout)) {
    return geometry_.axis() == 0 ? std::vector{lines, indices()} : std::vector{indices(), lines};
  }
  const Array all = Array::empty({geometry_.shape.size(), elements()}, lines.dtype());
  kernels::visit_index_dtype(all.dtype(), [&]<class I>(std::type_identity<I>) {
    expand_blocks<I>(geometry_, lines, indices(), all);
  });
  return rows_of(all);
}

const Arrangement& Pattern::arranged(Layout layout) const {
  assert(!is_blocked(layout));
  if (geometry_.compressed() && layout == geometry_.layout) return storage_->own;
  const auto& kept = storage_->kept[static_cast<std::size_t>(geometry_.axis())];
  return kept[static_cast<std::size_t>(layout)].get([&] {
    return arrange(coordinates(), elements(), {layout, geometry_.shape}, coordinate_dtype());
  });
}

Pattern Pattern::transposed() const {
  Pattern result = *this;
  Geometry& geometry = result.geometry_;
  geometry.layout = transpose_of(geometry.layout);
  std::iter_swap(geometry.shape.end() - 2, geometry.shape.end() - 1);
  std::swap(geometry.block[0], geometry.block[1]);
  if (geometry.compressed()) return result;

  const Array swapped = indices().copy();
  swapped.select(0, -1).assign(indices().select(0, -2));
  swapped.select(0, -2).assign(indices().select(0, -1));
  return {geometry, {}, swapped};
}

SparseTensor make_tensor(Geometry geometry, const Array& indptr, const Array& indices,
                         Array values) {
  return {std::make_shared<const Pattern>(std::move(geometry), indptr, indices), std::move(values)};
}

Array element_values(const SparseTensor& tensor) {
  if (!is_blocked(tensor.layout())) return tensor.values();
  return tensor.values().reshape(Dims{tensor.pattern().elements()} +
                                 tensor.values().shape().after(3));
}

}  // namespace sprat
