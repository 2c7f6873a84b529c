#include "kernels/index/move_elements.hpp"

#include <algorithm>
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <optional>

#include "core/element.hpp"
#include "core/parallel.hpp"
#include "core/thresholds.hpp"
#include "kernels/index/strided_loop.hpp"
#include "kernels/map/cast_run.hpp"

namespace sprat::kernels {
namespace {

// The dimension along which `from` is contiguous, if the copy turns that into the last one.
std::optional<int> turned_dimension(const Array& from, const Array& to) {
  const int last = to.ndim() - 1;
  if (last < 1 || to.strides()[last] != 1 || std::abs(from.strides()[last]) < 2)
    return std::nullopt;
  for (int d = 0; d < last; ++d) {
    if (from.strides()[d] == 1 && to.size(d) > 1 && reaches(to.size(last), "tiled_width")) return d;
  }
  return std::nullopt;
}

// A tile is small enough that the lines which its first run touches are still there for the rest.
void copy_tiles(const Array& from, const Array& to, int dim, CastRun cast) {
  constexpr std::int64_t kRuns = 32;
  constexpr std::int64_t kRun = 64;
  const int last = to.ndim() - 1;
  const Dims& shape = to.shape();
  const Dims tiles =
      shape.with(dim, ceil_div(shape[dim], kRuns)).with(last, ceil_div(shape[last], kRun));
  const std::int64_t from_bytes = size_of(from.dtype());
  const std::int64_t to_bytes = size_of(to.dtype());
  parallel_ranges(volume(tiles), kLightGrain / (kRuns * kRun) * 2, [&](Range range) {
    for (std::int64_t tile = range.begin; tile < range.end; ++tile) {
      Dims at = unravel(tile, tiles);
      at[dim] *= kRuns;
      at[last] *= kRun;
      const auto offset_in = [&](const Array& array) {
        return std::inner_product(at.begin(), at.end(), array.strides().begin(), std::int64_t{0});
      };
      const auto* source =
          static_cast<const std::byte*>(from.data()) + offset_in(from) * from_bytes;
      auto* target = static_cast<std::byte*>(to.mutable_data()) + offset_in(to) * to_bytes;
      const std::int64_t count = std::min(kRun, shape[last] - at[last]);
      for (std::int64_t i = 0, runs = std::min(kRuns, shape[dim] - at[dim]); i < runs; ++i) {
        cast(source + i * from_bytes, from.strides()[last],
             target + i * to.strides()[dim] * to_bytes, 1, count);
      }
    }
  });
}

template <std::int64_t kBytes>
void gather_as(const Array& from, int dim, const StridedIndex& index, const Array& to) {
  const StridedLoop<3> loop{index.shape,
                            {to.strides(), index.strides, from.strides().with(dim, 0)}};
  parallel_ranges(loop.size(), kLightGrain, [&](Range range) {
    const std::array steps{loop.step(0) * kBytes, loop.step(1), loop.step(2) * kBytes};
    const std::int64_t slot_step = from.strides()[dim] * kBytes;
    auto* const all = static_cast<std::byte*>(to.mutable_data());
    loop.for_each_run(range, [&](const auto& offsets, std::int64_t count) {
      std::byte* target = all + offsets[0] * kBytes;
      const std::byte* source = static_cast<const std::byte*>(from.data()) + offsets[2] * kBytes;
      index.values.from(offsets[1]).visit([=](const auto* slot) {
        for (std::int64_t i = 0; i < count; ++i) {
          std::memcpy(target + i * steps[0], source + i * steps[2] + slot[i * steps[1]] * slot_step,
                      kBytes);
        }
      });
    });
  });
}

}  // namespace

void copy_elements(const Array& from, const Array& to) {
  assert(from.shape() == to.shape());
  if (to.numel() == 0 || same_view(from, to)) return;
  const CastRun cast = cast_run(from.dtype(), to.dtype());
  if (const std::optional<int> dim = turned_dimension(from, to)) {
    copy_tiles(from, to, *dim, cast);
    return;
  }
  const StridedLoop<2> loop{to.shape(), {from.strides(), to.strides()}};
  const auto* source = static_cast<const std::byte*>(from.data());
  auto* target = static_cast<std::byte*>(to.mutable_data());
  const std::int64_t from_bytes = size_of(from.dtype());
  const std::int64_t to_bytes = size_of(to.dtype());

  parallel_ranges(loop.size(), 4 * kLightGrain, [&](Range range) {
    loop.for_each_run(range, [&](const auto& offsets, std::int64_t count) {
      cast(source + offsets[0] * from_bytes, loop.step(0), target + offsets[1] * to_bytes,
           loop.step(1), count);
    });
  });
}

void gather_elements(const Array& from, int dim, const StridedIndex& index, const Array& to) {
  if (to.numel() == 0) return;
  visit_dtype(to.dtype(),
              [&]<class T>(std::type_identity<T>) { gather_as<sizeof(T)>(from, dim, index, to); });
}

}  // namespace sprat::kernels
