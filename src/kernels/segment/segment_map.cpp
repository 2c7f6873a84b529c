// Method. The entries are walked in their own order, so `x` and `out` are streamed. A block of
// their groups' rows is gathered into the L1 cache, and the arithmetic then runs along the block as
// one flat array, at the full width of a vector however narrow the rows are.
#include "kernels/segment/segment_map.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/segment/segment_map.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "kernels/index/row_copy.hpp"
#include "kernels/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kGathered = 1024;

template <class L, class V>
HWY_INLINE V apply(MapOp op, V x, V of_group) {
  if (op == MapOp::quotient) return L::div(x, of_group);
  const V difference = L::sub(x, of_group);
  if (op == MapOp::exp_of_difference) return L::exp(difference);
  return op == MapOp::squared_difference ? L::mul(difference, difference) : difference;
}

// The tail goes through the same vector code, so no result depends on where a block ends.
template <class T>
void map_flat(MapOp op, const T* x, const T* of_group, T* out, std::int64_t count) {
  using L = Lanes<T>;
  std::int64_t i = 0;
  for (; i + L::kLanes <= count; i += L::kLanes) {
    L::store(apply<L>(op, L::load(x + i), L::load(of_group + i)), out + i);
  }
  if (i == count) return;
  std::array<T, L::kLanes> first{};
  std::array<T, L::kLanes> second{};
  std::copy(x + i, x + count, first.data());
  std::copy(of_group + i, of_group + count, second.data());
  L::store(apply<L>(op, L::load(first.data()), L::load(second.data())), first.data());
  std::copy_n(first.data(), count - i, out + i);
}

template <class T>
void map_entries(const SegmentMap& job, std::int64_t slab, Range entries) {
  const ConstRows x = job.x.from(slab, 0);
  const ConstRows of_group = job.of_group.from(slab, 0);
  const Rows out = job.out.from(slab, 0);
  const std::int64_t row_bytes = job.width * std::int64_t{sizeof(T)};
  const auto map_from = [&](std::int64_t e, const std::byte* operand, std::int64_t rows) HWY_ATTR {
    map_flat(job.op, reinterpret_cast<const T*>(x.row(e)), reinterpret_cast<const T*>(operand),
             reinterpret_cast<T*>(out.row(e)), rows * job.width);
  };

  const std::int64_t block = kGathered / job.width;
  if (block < 16 || x.row_stride != row_bytes || out.row_stride != row_bytes) {
    for (std::int64_t e = entries.begin; e < entries.end; ++e) {
      map_from(e, of_group.row(job.group[e]), 1);
    }
    return;
  }
  alignas(kCacheLine) std::array<T, kGathered> gathered;
  const Rows staged{reinterpret_cast<std::byte*>(gathered.data()), 0, row_bytes};
  for (std::int64_t first = entries.begin; first < entries.end; first += block) {
    const std::int64_t rows = std::min(block, entries.end - first);
    with_row_copier(row_bytes, [&](auto copy) {
      job.group.from(first).visit([=](const auto* group) {
        for (std::int64_t i = 0; i < rows; ++i) copy(staged.row(i), of_group.row(group[i]));
      });
    });
    map_from(first, staged.data, rows);
  }
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

void segment_map(const SegmentMap& job) {
  if (job.width == 0) return;
  const auto map = job.dtype == DType::float32 ? SPRAT_DISPATCH(map_entries<float>)
                                               : SPRAT_DISPATCH(map_entries<double>);
  parallel_slabs(job.slabs, job.group.size(), kLightGrain / ceil_div(job.width, 4),
                 [&](std::int64_t slab, Range entries) { map(job, slab, entries); });
}

}  // namespace sprat::kernels
#endif
