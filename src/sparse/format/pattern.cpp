#include "sparse/format/pattern.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <optional>
#include <utility>

#include "core/element.hpp"
#include "core/lazy.hpp"
#include "core/parallel.hpp"
#include "kernels/spmm/shifts.hpp"

namespace sprat {
namespace {

// The coordinates of every element of the blocks, along one dimension.
Array expand_blocks(kernels::Indices blocks, const Geometry& geometry, int dim) {
  const Blocksize block = geometry.block;
  const std::int64_t side = geometry.block_side(dim);
  const std::int64_t row_step = dim == geometry.batch_dim() ? 1 : 0;
  const std::int64_t column_step = dim > geometry.batch_dim() ? 1 : 0;
  const std::int64_t area = volume(geometry.block_shape());
  Array along = Array::empty({blocks.size() * area}, index_dtype_for(geometry.shape[dim] - 1));
  kernels::visit_index_dtype(along.dtype(), [&]<class I>(std::type_identity<I>) {
    parallel_ranges(blocks.size(), kLightGrain / area,
                    [=, all = along.mutable_data<I>()](Range range) {
                      I* next = all + range.begin * area;
                      for (std::int64_t p = range.begin; p < range.end; ++p) {
                        for (std::int64_t i = 0; i < block[0]; ++i) {
                          const std::int64_t first = blocks[p] * side + i * row_step;
                          for (std::int64_t j = 0; j < block[1]; ++j)
                            *next++ = static_cast<I>(first + j * column_step);
                        }
                      }
                    });
  });
  return along;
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
  Storage(const Array& indptr, const Array& indices, Order known)
      : own{indptr.read_only(), indices.read_only()}, order(known) {}

  Arrangement own;
  Order order;
  // The entries, or blocks, along the other axis. A pattern and its transpose agree on these.
  Lazy<Arrangement> crosswise;
  // The elements: by the axis of the pattern that asks, and then by layout.
  std::array<std::array<Lazy<Arrangement>, 5>, 2> kept;
  Lazy<Pattern> coo_transpose;
  Lazy<std::optional<Array>> shifts;
  mutable std::atomic<bool> shifts_were_wanted = false;
};

Pattern::Pattern(Geometry geometry, const Array& indptr, const Array& indices, Order order)
    : geometry_(std::move(geometry)), storage_(std::make_shared<Storage>(indptr, indices, order)) {}

const Array& Pattern::indptr() const noexcept { return storage_->own.indptr; }

const Array& Pattern::indices() const noexcept { return storage_->own.indices; }

Order Pattern::order() const noexcept { return storage_->order; }

bool Pattern::is(const Pattern& other) const noexcept {
  return kernels::same_view(indices(), other.indices()) &&
         kernels::same_view(indptr(), other.indptr()) && geometry_ == other.geometry_;
}

Coordinates Pattern::coordinates() const {
  if (!geometry_.compressed()) return Coordinates::rows_of(indices());

  Coordinates all = delinearize(keys_of(indptr()), geometry_.line_shape()) + Coordinates{indices()};
  if (geometry_.axis() == 1) std::iter_swap(all.end() - 2, all.end() - 1);
  for (int d = 0; geometry_.blocked() && d < all.ndim(); ++d) {
    all[d] = expand_blocks(all[d], geometry_, d);
  }
  return all;
}

const Arrangement& Pattern::arranged(Layout layout) const {
  assert(!is_blocked(layout) || geometry_.blocked());
  if (layout == geometry_.layout && order() == Order::canonical) return storage_->own;
  const Geometry target{layout, geometry_.shape,
                        is_blocked(layout) ? geometry_.block : Blocksize{1, 1}};
  if (geometry_.compressed() && layout == transpose_of(geometry_.layout)) {
    return storage_->crosswise.get([&] {
      return arrange(Pattern{geometry_.grid(), indptr(), indices()}.coordinates(), nnz(),
                     target.grid(), indices().dtype(), order());
    });
  }
  const auto& kept = storage_->kept[static_cast<std::size_t>(geometry_.axis())];
  return kept[static_cast<std::size_t>(layout)].get(
      [&] { return arrange(coordinates(), elements(), target, indices().dtype(), order()); });
}

const bool* Pattern::shifts() const {
  if (!storage_->shifts_were_wanted) {
    storage_->shifts_were_wanted = true;
    return nullptr;
  }
  const auto& found =
      storage_->shifts.get([&] { return kernels::find_shifts(indptr(), indices()); });
  return found ? found->data<bool>() : nullptr;
}

Pattern Pattern::transposed() const {
  Pattern result = *this;
  Geometry& geometry = result.geometry_;
  geometry.layout = transpose_of(geometry.layout);
  std::iter_swap(geometry.shape.end() - 2, geometry.shape.end() - 1);
  std::swap(geometry.block[0], geometry.block[1]);
  if (geometry.compressed()) return result;

  return storage_->coo_transpose.get([&] {
    Coordinates swapped = coordinates();
    std::iter_swap(swapped.end() - 2, swapped.end() - 1);
    return Pattern{geometry, {}, swapped.stacked(nnz(), indices().dtype()), Order::any};
  });
}

SparseTensor make_tensor(Geometry geometry, const Array& indptr, const Array& indices, Array values,
                         Order order) {
  return {std::make_shared<const Pattern>(std::move(geometry), indptr, indices, order),
          std::move(values)};
}

Array element_values(const SparseTensor& tensor) {
  if (!is_blocked(tensor.layout())) return tensor.values();
  return tensor.values().reshape(Dims{tensor.pattern().elements()} + dense_shape_of(tensor));
}

SparseTensor with_element_values(const SparseTensor& tensor, const Array& values) {
  if (!is_blocked(tensor.layout())) return tensor.with_values(values);
  return tensor.with_values(
      values.reshape(tensor.values().shape().first(3) + values.shape().after(1)));
}

SparseTensor as_grid(const SparseTensor& tensor) {
  if (!is_blocked(tensor.layout())) return tensor;
  return make_tensor(geometry_of(tensor).grid(), tensor.indptr(), tensor.indices(),
                     tensor.values());
}

SparseTensor from_grid(const SparseTensor& grid, Layout layout) {
  if (!is_blocked(layout)) return grid;
  const Array& values = grid.values();
  Geometry geometry{layout, geometry_of(grid).shape, {values.size(1), values.size(2)}};
  for (int d = 0; d < geometry.ndim(); ++d) geometry.shape[d] *= geometry.block_side(d);
  return make_tensor(std::move(geometry), grid.indptr(), grid.indices(), values);
}

}  // namespace sprat
