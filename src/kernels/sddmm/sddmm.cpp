// Method. The pairs are walked in their own order, a block at a time, with their rows' places
// decoded first and the rows prefetched. A dot uses the widest vector that its width fills. Its
// last vector ends at the last column, and the lanes that this shares with the one before are left
// out of the sum, so no load needs a mask. At a few common widths, a row of `a` stays in registers
// for as long as the pairs name it. The lanes are added up for a whole block together, by adding
// neighbours again and again, which takes one step for each dot instead of one for each halving.
#include "kernels/sddmm/sddmm.hpp"

#include "kernels/simd/targets.hpp"
#include "platform/compiler.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sddmm/sddmm.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <functional>

#include "core/parallel.hpp"
#include "core/search.hpp"
#include "core/thresholds.hpp"
#include "kernels/cache.hpp"
#include "kernels/index/locality.hpp"
#include "kernels/simd/lanes-inl.hpp"
#include "kernels/spmm/stage-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kBlock = 256;

// Takes dots with a row of `a`, but for the sum of their lanes. Its width is `kVectors` vectors.
template <class L, int kVectors>
class HeldRow {
 public:
  using T = typename L::Element;

  HWY_INLINE explicit HeldRow(const T* a) { hold(a); }

  HWY_INLINE typename L::Vector dot(const T* a, const T* b, std::int64_t /*width*/) {
    // A narrow row is loaded faster than a change of row is predicted.
    if (kVectors <= 2 || a != held_) hold(a);
    typename L::Vector sums[kSums];
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) {
      const auto x = L::load(b + k * L::kLanes);
      sums[k % kSums] = k < kSums ? L::mul(row_[k], x) : L::mul_add(row_[k], x, sums[k % kSums]);
    }
    return kSums == 1 ? sums[0] : L::add(sums[0], sums[kSums - 1]);
  }

 private:
  static constexpr int kSums = kVectors > 4 ? 2 : 1;

  HWY_INLINE void hold(const T* a) {
    held_ = a;
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) row_[k] = L::load(a + k * L::kLanes);
  }

  const T* held_;
  typename L::Vector row_[kVectors];
};

// The same, for any width.
template <class L>
class HeldRow<L, 0> {
 public:
  using T = typename L::Element;

  HWY_INLINE explicit HeldRow(const T* /*a*/) {}

  HWY_INLINE typename L::Vector dot(const T* a, const T* b, std::int64_t width) const {
    constexpr std::int64_t kLanes = L::kLanes;
    auto even = L::splat({});
    auto odd = even;
    std::int64_t c = 0;
    // Integers keep to one sum: at -O3, GCC 12.2 vectorises two sums of widened products wrongly.
    for (; !std::is_integral_v<T> && c + 2 * kLanes <= width; c += 2 * kLanes) {
      even = L::mul_add(L::load(a + c), L::load(b + c), even);
      odd = L::mul_add(L::load(a + c + kLanes), L::load(b + c + kLanes), odd);
    }
    for (; c + kLanes <= width; c += kLanes)
      even = L::mul_add(L::load(a + c), L::load(b + c), even);
    if constexpr (kLanes > 1) {
      if (const std::int64_t last = width - kLanes; c < width) {
        odd = L::select(L::first_lanes(c - last), odd,
                        L::mul_add(L::load(a + last), L::load(b + last), odd));
      }
    }
    return L::add(even, odd);
  }
};

// Adds neighbours until `size` numbers are `count`, which is a multiple of the lanes.
template <class L>
HWY_INLINE void add_up_lanes(typename L::Number* sums, std::int64_t size, std::int64_t count) {
  if constexpr (L::kLanes > 1) {
    for (; size > count; size /= 2) {
      for (std::int64_t i = 0; i < size / 2; i += L::kLanes) {
        const auto* both = sums + 2 * i;
        L::store_wide(L::add_neighbours(L::load_wide(both), L::load_wide(both + L::kLanes)),
                      sums + i);
      }
    }
  }
}

// Writes where one side of each of `count` dots starts, in bytes. Past the last dot, that is 0.
void stage_side(const Sddmm& job, const DotOperand& side, std::int64_t first, std::int64_t count,
                std::int64_t* places) {
  const std::int64_t known = std::min(count, side.index.size() * job.heads - first);
  const std::int64_t stride = side.rows.row_stride;
  if (job.heads == 1) {
    stage_places(side.index, {first, first + count}, side.index.size(), stride, places);
    // The rows' prefetches leave the hardware no room to fetch the next block's indices in time.
    side.index.from(first + known).visit([](const auto* next) {
      prefetch_row(reinterpret_cast<const std::byte*>(next), kBlock * std::int64_t{sizeof(*next)});
    });
  } else {
    const std::int64_t head_bytes = job.width * size_of(job.dtype);
    std::int64_t head = first % job.heads;
    for (std::int64_t i = 0, p = first / job.heads; i < known; ++p, head = 0) {
      const std::int64_t row = side.index[p] * stride;
      for (const std::int64_t end = std::min(known, i + job.heads - head); i < end; ++i)
        places[i] = row + head_bytes * head++;
    }
    std::fill(places + known, places + count, 0);
  }
}

// The same from runs, of which `row` starts at `first` or before. Returns the last dot's row.
template <class I>
std::int64_t stage_runs(const I* runs, std::int64_t row, std::int64_t first, std::int64_t count,
                        std::int64_t stride, std::int64_t* HWY_RESTRICT places) {
  // A short run is written at a fixed length, without a branch. The next ones mend that.
  constexpr std::int64_t kShortRun = 16;
  static_assert(kShortRun <= kMostRowsAhead);
  for (std::int64_t p = 0; p < count; ++row) {
    const std::int64_t end = std::min(runs[row + 1] - first, count);
    do {
      std::fill_n(places + p, kShortRun, row * stride);
    } while ((p += kShortRun) < end);
    p = end;
  }
  return row - 1;
}

// How many dots ahead to prefetch, or 0.
std::int64_t lead_for(const DotOperand& side, std::int64_t bytes) {
  if (side.scattered_bytes == 0) return 0;
  return rows_ahead(bytes, lines_in_flight(side.scattered_bytes));
}

template <class L, int kVectors>
HWY_NOINLINE void dot_range(const Sddmm& job, Range range) {
  using T = typename L::Element;
  using Number = typename L::Number;
  constexpr int kPacked = kVectors > 0 && kVectors <= 4 ? std::min<int>(L::kLanes, 4) : 1;
  const std::int64_t width = kVectors > 0 ? kVectors * L::kLanes : job.width;
  const std::int64_t bytes = width * std::int64_t{sizeof(T)};
  const std::byte* a = job.a.rows.data;
  const std::byte* b = job.b.rows.data;
  const std::int64_t a_lead = job.a_runs ? 0 : lead_for(job.a, bytes);
  const std::int64_t b_lead = lead_for(job.b, bytes);
  alignas(kCacheLine) std::int64_t in_a[kBlock + kMostRowsAhead];
  alignas(kCacheLine) std::int64_t in_b[kBlock + kMostRowsAhead];
  alignas(kCacheLine) Number sums[kBlock * L::kLanes / kPacked];
  std::int64_t run = last_where(0, job.a_runs.size(),
                                [&](std::int64_t r) { return job.a_runs[r] <= range.begin; });

  for (std::int64_t first = range.begin; first < range.end; first += kBlock) {
    const std::int64_t count = std::min(kBlock, range.end - first);
    const std::int64_t padded = round_up(count, L::kLanes);
    if (job.a_runs) {
      run = job.a_runs.visit([&](const auto* runs) {
        return stage_runs(runs, run, first, count, job.a.rows.row_stride, in_a);
      });
      std::fill(in_a + count, in_a + padded, 0);
    } else {
      stage_side(job, job.a, first, padded + a_lead, in_a);
    }
    stage_side(job, job.b, first, padded + b_lead, in_b);
    HeldRow<L, kVectors> row{reinterpret_cast<const T*>(a + in_a[0])};
    const auto dot = [&](std::int64_t i) HWY_ATTR SPRAT_INLINE {
      if (a_lead > 0) prefetch_row(a + in_a[i + a_lead], bytes);
      if (b_lead > 0) prefetch_row(b + in_b[i + b_lead], bytes);
      return row.dot(reinterpret_cast<const T*>(a + in_a[i]),
                     reinterpret_cast<const T*>(b + in_b[i]), width);
    };
    for (std::int64_t i = 0; i < padded / kPacked; ++i) {
      L::store_wide(packed<L, kPacked>(dot, i * kPacked), sums + i * L::kLanes);
    }
    add_up_lanes<L>(sums, padded * L::kLanes / kPacked, padded);
    if constexpr (std::is_floating_point_v<Number>) {
      if (const auto* added = static_cast<const Number*>(job.added))
        std::transform(sums, sums + count, added + first, sums, std::plus{});
    }
    if (job.wide_out) {
      std::copy_n(sums, count, static_cast<Number*>(job.out) + first);
    } else {
      std::transform(sums, sums + count, static_cast<T*>(job.out) + first, convert<T, Number>);
    }
  }
}

template <class L, int kVectors = (L::kLanes > 1 ? L::kRegisters / 2 : 0)>
void dot_pairs(const Sddmm& job, Range dots) {
  if constexpr (kVectors > 0) {
    if (job.width != kVectors * L::kLanes) {
      dot_pairs<L, kVectors / 2>(job, dots);
      return;
    }
  } else if constexpr (L::kLanes > 1) {
    if (job.width < L::kLanes) {
      dot_pairs<typename L::Narrower, (L::kLanes > 2 ? 1 : 0)>(job, dots);
      return;
    }
  }
  dot_range<L, kVectors>(job, dots);
}

template <class T>
void vector_dot_pairs(const Sddmm& job, Range pairs) {
  dot_pairs<Lanes<T>>(job, pairs);
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {
namespace {

bool needs_prefetches(const DotOperand& side) {
  return exceeds(side.scattered_bytes, "near_rows_bytes") && side.index.visit([&](const auto* row) {
    return jumps_about(side.index.size(), [row](std::int64_t i) { return row[i]; });
  });
}

}  // namespace

void sddmm(Sddmm job) {
  for (DotOperand* side : {&job.a, &job.b}) {
    if (!needs_prefetches(*side)) side->scattered_bytes = 0;
  }
  const auto kernel = visit_dtype(job.dtype, []<class T>(std::type_identity<T>) {
    if constexpr (kind_of(dtype_of<T>) == Kind::floating) {
      return SPRAT_DISPATCH(vector_dot_pairs<T>);
    } else {
      return &HWY_STATIC_DISPATCH(dot_pairs<ScalarLanes<T>>);
    }
  });
  parallel_ranges(job.b.index.size() * job.heads, kLightGrain / 2 / (1 + job.width / 16),
                  [&](Range dots) { kernel(job, dots); });
}

}  // namespace sprat::kernels
#endif
