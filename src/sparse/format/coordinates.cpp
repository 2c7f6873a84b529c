#include "sparse/format/coordinates.hpp"

#include <algorithm>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "core/shape.hpp"
#include "dense/rows.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/index/tabulate.hpp"

namespace sprat {

Coordinates Coordinates::rows_of(const Array& indices) {
  Coordinates rows;
  for (std::int64_t d = 0; d < indices.size(0); ++d) rows.push_back(indices.select(0, d));
  return rows;
}

Coordinates Coordinates::first(int count) const {
  Coordinates some;
  some.arrays_.assign(begin(), begin() + count);
  return some;
}

Coordinates Coordinates::after(int count) const {
  Coordinates some;
  some.arrays_.assign(begin() + count, end());
  return some;
}

Coordinates Coordinates::take(kernels::Indices elements) const {
  Coordinates taken;
  for (const Array& along : *this) taken.push_back(sprat::take(along, elements));
  return taken;
}

DType Coordinates::widest(DType least) const {
  for (const Array& along : *this) least = std::max(least, along.dtype());
  return least;
}

Array Coordinates::stacked(std::int64_t count, DType dtype) const {
  Array indices = Array::empty({ndim(), count}, dtype);
  for (int d = 0; d < ndim(); ++d) indices.select(0, d).assign((*this)[d]);
  return indices;
}

Array arange(std::int64_t count, std::int64_t first, std::int64_t step) {
  const std::int64_t last = count == 0 ? 0 : first + (count - 1) * step;
  return kernels::tabulate(count, index_dtype_for(std::max(first, last)),
                           [=](std::int64_t i) { return first + i * step; });
}

Array keys_of(kernels::Indices offsets) {
  const std::int64_t groups = offsets.size() - 1;
  Array keys = Array::empty({offsets[groups]}, index_dtype_for(groups));
  kernels::offsets_to_keys(offsets, keys);
  return keys;
}

Array shifted(const Array& index, std::int64_t shift, std::int64_t size) {
  if (shift == 0) return index;
  return kernels::map_indices(index, std::max(index.dtype(), index_dtype_for(size - 1)),
                              [shift](std::int64_t i) { return i + shift; });
}

Array offsets_of(const Coordinates& coordinates, std::int64_t count, const Dims& strides,
                 std::int64_t first, DType dtype) {
  constexpr std::int64_t kBlock = 2048;  // it stays in the L1 cache between dimensions
  Array offsets = Array::empty({count}, dtype);
  kernels::visit_index_dtype(dtype, [&]<class I>(std::type_identity<I>) {
    I* offset = offsets.mutable_data<I>();
    parallel_ranges(count, kLightGrain, [&](Range range) {
      for (std::int64_t begin = range.begin; begin < range.end; begin += kBlock) {
        const std::int64_t end = std::min(begin + kBlock, range.end);
        std::fill(offset + begin, offset + end, static_cast<I>(first));
        for (int d = 0; d < coordinates.ndim(); ++d) {
          if (strides[d] == 0) continue;
          kernels::Indices{coordinates[d]}.visit([=, stride = strides[d]](const auto* index) {
            for (std::int64_t p = begin; p < end; ++p) {
              offset[p] = static_cast<I>(offset[p] + index[p] * stride);
            }
          });
        }
      }
    });
  });
  return offsets;
}

Array linearize(const Coordinates& coordinates, std::int64_t count, const Dims& shape) {
  if (coordinates.ndim() == 1) return coordinates[0];
  if (count > 0 && volume(shape) == kTooLarge) expect_memory(kTooLarge);
  Dims strides = shape;
  for (int d = 0; d < shape.size(); ++d) strides[d] = volume(shape.after(d + 1));
  return offsets_of(coordinates, count, strides, 0, index_dtype_for(volume(shape)));
}

Coordinates delinearize(const Array& positions, const Dims& shape) {
  if (shape.size() == 1) return {positions};
  Coordinates coordinates;
  for (const std::int64_t size : shape) {
    const std::int64_t stride = volume(shape.after(coordinates.ndim() + 1));
    coordinates.push_back(
        kernels::map_indices(positions, index_dtype_for(size - 1),
                             [=](std::int64_t position) { return position / stride % size; }));
  }
  return coordinates;
}

}  // namespace sprat
