// Method. One pass over each source's entries collects, from their groups, the gradient of every
// column in which the entry won. Its row of the result is then its own, as are its entries'
// weights. For ties, a pass over each group first finds its extremes, and counts the entries at
// them.
//
// Workspace, for ties: two rows for each group.
#include "kernels/extreme_gradient.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/extreme_gradient.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/search.hpp"
#include "kernels/cache.hpp"
#include "kernels/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Plain loops, compiled for each target so that they are vectorised. A minimum is the maximum of
// the negated terms, and a NaN is a winner that ties with nothing but another.

template <class T>
HWY_INLINE T weight_of(const Weights& weights, std::int64_t entry, std::int64_t head) {
  if (weights.data == nullptr) return 1;
  return static_cast<const T*>(
      weights.data)[entry * weights.entry_stride + head * weights.head_stride];
}

template <class T>
HWY_INLINE bool ties(T term, T best) {
  return (term == best) | (term != term);
}

template <class T>
HWY_INLINE void contest(T weight, const T* HWY_RESTRICT x, std::int64_t count, T* HWY_RESTRICT best,
                        T* HWY_RESTRICT tied) {
  for (std::int64_t c = 0; c < count; ++c) {
    const T term = weight * x[c];
    const bool wins = !(term <= best[c]) & (best[c] == best[c]);
    tied[c] = wins ? 1 : tied[c] + (ties(term, best[c]) ? 1 : 0);
    best[c] = wins ? term : best[c];
  }
}

// A group's row of `table` is its extremes, and then each winner's share of its gradient.
template <class T>
void find_shares(const ExtremeGradient& job, T sign, const EntriesByEnd& entries, Range groups,
                 T* table) {
  const std::int64_t width = job.width;
  const std::int64_t run = width / job.weights.heads;
  const std::int64_t ahead = rows_ahead(width * std::int64_t{sizeof(T)}, kLinesFromCache);
  for (std::int64_t g = groups.begin; g < groups.end; ++g) {
    T* best = table + 2 * g * width;
    T* shares = best + width;
    std::fill_n(best, width, -std::numeric_limits<T>::infinity());
    std::fill_n(shares, width, 0);
    for (std::int64_t p = entries.offsets[g], end = entries.offsets[g + 1]; p < end; ++p) {
      prefetch_row(
          job.x.row(entries.other_ends[std::min(p + ahead, entries.other_ends.size() - 1)]),
          width * std::int64_t{sizeof(T)});
      const auto* x = reinterpret_cast<const T*>(job.x.row(entries.other_ends[p]));
      for (std::int64_t c = 0, head = 0; c < width; c += run, ++head) {
        contest(sign * weight_of<T>(job.weights, entries.ids.map(p), head), x + c, run, best + c,
                shares + c);
      }
    }
    const auto* grad = reinterpret_cast<const T*>(job.grad.row(g));
    for (std::int64_t c = 0; c < width; ++c) shares[c] = grad[c] / shares[c];
  }
}

// Adds an entry's part to `of_x`, and returns the gradient of its weight.
template <bool kOfX, class T, class Mark>
HWY_INLINE T collect(T weight, Mark own, const T* HWY_RESTRICT x, const Mark* HWY_RESTRICT marks,
                     const T* HWY_RESTRICT shares, std::int64_t count, T* HWY_RESTRICT of_x) {
  constexpr std::int64_t kSums = kCacheLine / sizeof(T);
  std::array<T, kSums> partial{};
  T* sums = partial.data();
  const auto take = [=](std::int64_t c, std::int64_t k) HWY_ATTR __attribute__((always_inline)) {
    const bool won = std::is_integral_v<Mark>
                         ? marks[c] == own
                         : ties(static_cast<Mark>(static_cast<T>(own) * x[c]), marks[c]);
    const T to_weight = shares[c] * x[c];
    const T to_x = shares[c] * weight;
    sums[k] += won ? to_weight : 0;
    if constexpr (kOfX) of_x[c] += won ? to_x : 0;
  };
  std::int64_t c = 0;
  for (; c + kSums <= count; c += kSums) {
#pragma GCC unroll 1  // so that it is vectorised as a loop, before it would be unrolled
    for (std::int64_t k = 0; k < kSums; ++k) take(c + k, k);
  }
  for (; c < count; ++c) take(c, c % kSums);

  using L = Lanes<T>;
  auto total = L::load_wide(sums);
  for (std::int64_t k = L::kLanes; k < kSums; k += L::kLanes)
    total = L::add(total, L::load_wide(sums + k));
  return L::sum_of_lanes(total);
}

// In the order of their sources, the entries' numbers are scattered.
template <class T>
HWY_INLINE void prefetch_entry(const ExtremeGradient& job, std::int64_t entry) {
  const Weights& weights = job.weights;
  if (weights.data != nullptr)
    __builtin_prefetch(static_cast<const T*>(weights.data) + entry * weights.entry_stride);
  if (job.of_weights != nullptr)
    __builtin_prefetch(static_cast<T*>(job.of_weights) + entry * weights.heads, 1);
}

// A group's marks are its columns' winning entries, or as `T`, their extremes times `sign`.
template <class T, class Mark>
void collect_awards(const ExtremeGradient& shared, ConstRows all_marks, ConstRows all_shares,
                    T sign, Range sources) {
  const ExtremeGradient job = shared;
  const EntriesByEnd& entries = job.by_source;
  const std::int64_t width = job.width;
  const std::int64_t run = width / job.weights.heads;
  const std::int64_t ahead =
      rows_ahead(width * std::int64_t{sizeof(T) + sizeof(Mark)}, kLinesFromMemory);
  for (std::int64_t s = sources.begin; s < sources.end; ++s) {
    const auto* x = reinterpret_cast<const T*>(job.x.row(s));
    T* of_x = job.of_x ? reinterpret_cast<T*>(job.of_x.row(s)) : nullptr;
    if (of_x != nullptr) std::fill_n(of_x, width, 0);
    for (std::int64_t p = entries.offsets[s], end = entries.offsets[s + 1]; p < end; ++p) {
      const std::int64_t later =
          entries.other_ends[std::min(p + ahead, entries.other_ends.size() - 1)];
      prefetch_row(all_marks.row(later), width * std::int64_t{sizeof(Mark)});
      prefetch_row(all_shares.row(later), width * std::int64_t{sizeof(T)});
      prefetch_entry<T>(job, entries.ids.map(std::min(p + ahead, entries.other_ends.size() - 1)));
      const auto* marks = reinterpret_cast<const Mark*>(all_marks.row(entries.other_ends[p]));
      const auto* shares = reinterpret_cast<const T*>(all_shares.row(entries.other_ends[p]));
      const std::int64_t entry = entries.ids.map(p);
      for (std::int64_t c = 0, head = 0; c < width; c += run, ++head) {
        const T weight = weight_of<T>(job.weights, entry, head);
        const Mark own =
            std::is_integral_v<Mark> ? static_cast<Mark>(entry) : static_cast<Mark>(sign * weight);
        const T of_weight =
            of_x != nullptr
                ? collect<true>(weight, own, x + c, marks + c, shares + c, run, of_x + c)
                : collect<false>(weight, own, x + c, marks + c, shares + c, run, of_x);
        if (job.of_weights != nullptr)
          static_cast<T*>(job.of_weights)[entry * job.weights.heads + head] = of_weight;
      }
    }
  }
}

template <class T>
void collect_wins(const ExtremeGradient& job, ConstRows all_marks, ConstRows all_shares,
                  Range sources) {
  collect_awards<T, std::int64_t>(job, all_marks, all_shares, 1, sources);
}

template <class T>
void collect_ties(const ExtremeGradient& job, ConstRows all_marks, ConstRows all_shares, T sign,
                  Range sources) {
  collect_awards<T, T>(job, all_marks, all_shares, sign, sources);
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {
namespace {

// Calls `body` on ranges of groups with about as many entries each.
template <class Body>
void by_equal_work(Indices offsets, std::int64_t width, const Body& body) {
  const std::int64_t groups = offsets.size() - 1;
  const auto first_at = [&](std::int64_t work) {
    return last_where(0, groups + 1, [&](std::int64_t g) { return offsets[g] + g <= work; });
  };
  parallel_ranges(offsets[groups] + groups, kLightGrain / (4 + width / 4),
                  [&](Range share) { body(Range{first_at(share.begin), first_at(share.end)}); });
}

template <class T>
void send_to_winners(const ExtremeGradient& job, ConstRows arg) {
  const auto collect = SPRAT_DISPATCH(collect_wins<T>);
  by_equal_work(job.by_source.offsets, job.width,
                [&](Range sources) { collect(job, arg, job.grad, sources); });
}

template <class T>
void share_among_ties(const ExtremeGradient& job, T sign, const EntriesByEnd& by_group) {
  const Scratch<T> table{saturating_product(2 * (by_group.offsets.size() - 1), job.width)};
  const auto find = SPRAT_DISPATCH(find_shares<T>);
  by_equal_work(by_group.offsets, job.width,
                [&](Range groups) { find(job, sign, by_group, groups, table.data()); });

  const std::int64_t row_bytes = job.width * std::int64_t{sizeof(T)};
  const ConstRows extremes{reinterpret_cast<const std::byte*>(table.data()), 0, 2 * row_bytes};
  const auto collect = SPRAT_DISPATCH(collect_ties<T>);
  by_equal_work(job.by_source.offsets, job.width, [&](Range sources) {
    collect(job, extremes, extremes.from(0, 0, row_bytes), sign, sources);
  });
}

}  // namespace

void gradient_to_winners(const ExtremeGradient& job, ConstRows arg) {
  job.dtype == DType::float32 ? send_to_winners<float>(job, arg)
                              : send_to_winners<double>(job, arg);
}

void gradient_to_ties(const ExtremeGradient& job, bool is_max, const EntriesByEnd& by_group) {
  job.dtype == DType::float32 ? share_among_ties<float>(job, is_max ? 1 : -1, by_group)
                              : share_among_ties<double>(job, is_max ? 1 : -1, by_group);
}

}  // namespace sprat::kernels
#endif
