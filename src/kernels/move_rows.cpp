#include "kernels/move_rows.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/move_rows.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "kernels/cache.hpp"
#include "kernels/row_copy.hpp"
#include "kernels/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// For rows of whole cache lines, aligned in `to`.
void stream_rows(const MoveRows& shared, std::int64_t slab, Range range) {
  using L = Lanes<float>;
  constexpr std::int64_t kStep = L::kLanes * sizeof(float);
  const MoveRows job = shared;
  const ConstRows from = job.from.from(slab, 0);
  const Rows to = job.to.from(slab, 0);
  const std::int64_t ahead = rows_ahead(job.row_bytes, kLinesFromMemory);
  for (std::int64_t i = range.begin; i < range.end; ++i) {
    prefetch_row(from.row(job.from_rows.map(std::min(i + ahead, job.count - 1))), job.row_bytes);
    const std::byte* source = from.row(job.from_rows.map(i));
    std::byte* target = to.row(job.to_rows.map(i));
    for (std::int64_t b = 0; b < job.row_bytes; b += kStep) {
      L::Vector v;
      std::memcpy(static_cast<void*>(&v), source + b, kStep);
      L::stream(v, reinterpret_cast<float*>(target + b));
    }
  }
  fence_streaming_stores();
}

void copy_rows(const MoveRows& job, std::int64_t slab, Range range) {
  const ConstRows from = job.from.from(slab, 0);
  const Rows to = job.to.from(slab, 0);
  with_row_copier(job.row_bytes, [&](auto copy) {
    if (job.to_rows || !job.from_rows) {
      for (std::int64_t i = range.begin; i < range.end; ++i) {
        copy(to.row(job.to_rows.map(i)), from.row(job.from_rows.map(i)));
      }
      return;
    }
    job.from_rows.visit([=, absent = job.absent](const auto* row) {
      if (absent == nullptr) {
        for (std::int64_t i = range.begin; i < range.end; ++i) copy(to.row(i), from.row(row[i]));
        return;
      }
      for (std::int64_t i = range.begin; i < range.end; ++i) {
        copy(to.row(i), row[i] < 0 ? absent : from.row(row[i]));
      }
    });
  });
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

void move_rows(const MoveRows& job) {
  if (job.row_bytes == 0) return;
  const bool stream =
      job.absent == nullptr && should_stream(job.to, job.slabs * job.count, job.row_bytes);
  const auto move = stream ? SPRAT_DISPATCH(stream_rows) : SPRAT_DISPATCH(copy_rows);
  parallel_slabs(job.slabs, job.count, kLightGrain / 2 / ceil_div(job.row_bytes, kCacheLine),
                 [&](std::int64_t slab, Range range) { move(job, slab, range); });
}

}  // namespace sprat::kernels
#endif
