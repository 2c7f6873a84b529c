#include "kernels/index/move_rows.hpp"

#include "kernels/simd/targets.hpp"
#include "platform/compiler.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/index/move_rows.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "kernels/cache.hpp"
#include "kernels/index/row_copy.hpp"
#include "kernels/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// For rows of whole cache lines, which must be aligned in `to` if they are streamed. Streamed
// stores wait for nothing but their source. Others wait for their target, so that is prefetched.
template <bool kStream>
void move_lines(const MoveRows& shared, std::int64_t slab, Range range) {
  using L = Lanes<float>;
  constexpr std::int64_t kStep = L::kLanes * sizeof(float);
  const MoveRows job = shared;
  const ConstRows from = job.from.from(slab, 0);
  const Rows to = job.to.from(slab, 0);
  const std::int64_t ahead =
      rows_ahead(job.row_bytes, kStream ? kLinesFromMemory : kLinesFromCache);
  for (std::int64_t i = range.begin; i < range.end; ++i) {
    const std::int64_t next = std::min(i + ahead, job.count - 1);
    const std::byte* later =
        kStream ? from.row(job.from_rows.map(next)) : to.row(job.to_rows.map(next));
    const std::byte* source = from.row(job.from_rows.map(i));
    std::byte* target = to.row(job.to_rows.map(i));
    std::int64_t line = 0;
    do {
      kStream ? prefetch_line(later + line) : prefetch_to_write(later + line);
      SPRAT_UNROLL
      for (std::int64_t b = 0; b < kCacheLine; b += kStep) {
        L::Vector v;
        std::memcpy(static_cast<void*>(&v), source + line + b, kStep);
        if constexpr (kStream) {
          L::stream(v, reinterpret_cast<float*>(target + line + b));
        } else {
          std::memcpy(target + line + b, &v, kStep);
        }
      }
    } while ((line += kCacheLine) < job.row_bytes);
    if constexpr (kStream) prefetch_line(later + line - 1);
  }
  if constexpr (kStream) fence_streaming_stores();
}

// It takes values, which no store can alias.
template <class Copy, class Target, class Source>
void copy_each(Copy copy, Range range, Target target, Source source) {
  SPRAT_UNROLL_BY(4)
  for (std::int64_t i = range.begin; i < range.end; ++i) copy(target(i), source(i));
}

void copy_rows(const MoveRows& job, std::int64_t slab, Range range) {
  const ConstRows from = job.from.from(slab, 0);
  const Rows to = job.to.from(slab, 0);
  const auto in_order = [](auto rows) { return [rows](std::int64_t i) { return rows.row(i); }; };
  const auto listed = [](auto rows, const auto* row) {
    return [rows, row](std::int64_t i) { return rows.row(row[i]); };
  };
  const auto mapped = [](auto rows, Indices index) {
    return [rows, index](std::int64_t i) { return rows.row(index.map(i)); };
  };
  with_row_copier(job.row_bytes, [&](auto copy) {
    if (job.from_rows && !job.to_rows) {
      job.from_rows.visit([&, absent = job.absent](const auto* row) {
        if (absent == nullptr) return copy_each(copy, range, in_order(to), listed(from, row));
        copy_each(copy, range, in_order(to),
                  [=](std::int64_t i) { return row[i] < 0 ? absent : from.row(row[i]); });
      });
    } else if (job.to_rows && !job.from_rows) {
      job.to_rows.visit(
          [&](const auto* row) { copy_each(copy, range, listed(to, row), in_order(from)); });
    } else {
      copy_each(copy, range, mapped(to, job.to_rows), mapped(from, job.from_rows));
    }
  });
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

void move_rows(const MoveRows& job) {
  if (job.row_bytes == 0) return;
  // A move has nothing else to keep in the cache, and gains even if that holds only part of it.
  const std::int64_t touched = job.slabs * (job.count + job.from_count);
  const bool stream = job.absent == nullptr && should_stream(job.to, touched / 4, job.row_bytes);
  // Calls of memcpy pay only from a few KiB on.
  const bool by_lines = job.absent == nullptr && job.row_bytes % kCacheLine == 0 &&
                        job.row_bytes > kCacheLine && job.row_bytes <= 32 * kCacheLine;
  auto move = by_lines ? SPRAT_DISPATCH(move_lines<false>) : SPRAT_DISPATCH(copy_rows);
  if (stream) move = SPRAT_DISPATCH(move_lines<true>);
  parallel_slabs(job.slabs, job.count, kLightGrain / 4 / ceil_div(job.row_bytes, kCacheLine),
                 [&](std::int64_t slab, Range range) { move(job, slab, range); });
}

}  // namespace sprat::kernels
#endif
