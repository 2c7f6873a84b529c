#include "kernels/move_elements.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>

#include "core/element.hpp"
#include "core/parallel.hpp"
#include "kernels/strided_loop.hpp"

namespace sprat::kernels {
namespace {

using CastRun = void (*)(const void* from, std::int64_t from_step, void* to, std::int64_t to_step,
                         std::int64_t count);

template <class From, class To>
void cast_run(const void* source, std::int64_t from_step, void* target, std::int64_t to_step,
              std::int64_t count) {
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  if (from_step == 1 && to_step == 1) {
    std::transform(from, from + count, to, convert<To, From>);
  } else if (from_step == 0 && to_step == 1) {
    std::fill_n(to, count, convert<To>(*from));
  } else {
    for (std::int64_t i = 0; i < count; ++i) to[i * to_step] = convert<To>(from[i * from_step]);
  }
}

CastRun choose_cast(DType from, DType to) {
  return visit_dtype(from, [to]<class From>(std::type_identity<From>) {
    return visit_dtype(
        to, []<class To>(std::type_identity<To>) -> CastRun { return cast_run<From, To>; });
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
  const StridedLoop<2> loop{to.shape(), {from.strides(), to.strides()}};
  const CastRun cast = choose_cast(from.dtype(), to.dtype());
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
