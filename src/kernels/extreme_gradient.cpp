// Method. Winners: one step for each element of the result. The weights' gradient is shared out by
// groups, which own their entries, and that of `x` by strips of columns, since many groups reach
// one of its rows.
//
// Ties: one pass over each group finds its extreme and counts the entries at it. A second, over
// each source's entries, collects the shares of those that meet their group's extreme.
//
// Workspace, for ties: two rows for each group.
#include "kernels/extreme_gradient.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/extreme_gradient.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <limits>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/search.hpp"
#include "kernels/cache.hpp"
#include "sprat/runtime.hpp"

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
      prefetch_row(job.x.row(entries.other_ends[std::min(p + ahead, job.entries - 1)]),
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

template <class T>
HWY_INLINE void collect(T weight, T sign, const T* HWY_RESTRICT x, const T* HWY_RESTRICT best,
                        const T* HWY_RESTRICT shares, std::int64_t count, T* HWY_RESTRICT of_x) {
  for (std::int64_t c = 0; c < count; ++c) {
    const T pull = weight * shares[c];
    of_x[c] += ties(sign * weight * x[c], best[c]) ? pull : 0;
  }
}

template <class T>
void collect_shares(const ExtremeGradient& job, T sign, const EntriesByEnd& entries, Range sources,
                    const T* table) {
  const std::int64_t width = job.width;
  const std::int64_t run = width / job.weights.heads;
  const std::int64_t row_bytes = 2 * width * std::int64_t{sizeof(T)};
  const std::int64_t ahead = rows_ahead(row_bytes, kLinesFromCache);
  for (std::int64_t s = sources.begin; s < sources.end; ++s) {
    const auto* x = reinterpret_cast<const T*>(job.x.row(s));
    for (std::int64_t p = entries.offsets[s], end = entries.offsets[s + 1]; p < end; ++p) {
      const std::int64_t later = entries.other_ends[std::min(p + ahead, job.entries - 1)];
      prefetch_row(reinterpret_cast<const std::byte*>(table + 2 * later * width), row_bytes);
      const T* best = table + 2 * entries.other_ends[p] * width;
      const T* shares = best + width;
      const std::int64_t entry = entries.ids.map(p);
      for (std::int64_t c = 0, head = 0; c < width; c += run, ++head) {
        const T weight = weight_of<T>(job.weights, entry, head);
        if (job.of_x)
          collect(weight, sign, x + c, best + c, shares + c, run,
                  reinterpret_cast<T*>(job.of_x.row(s)) + c);
        if (job.of_weights == nullptr) continue;
        T sum = 0;
        for (std::int64_t k = c; k < c + run; ++k)
          sum += ties(sign * weight * x[k], best[k]) ? shares[k] * x[k] : 0;
        static_cast<T*>(job.of_weights)[entry * job.weights.heads + head] = sum;
      }
    }
  }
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
void share_among_ties(const ExtremeGradient& job, T sign, const EntriesByEnd& by_group,
                      const EntriesByEnd& by_source) {
  const Scratch<T> table{saturating_product(2 * job.groups, job.width)};
  const auto find = SPRAT_DISPATCH(find_shares<T>);
  by_equal_work(by_group.offsets, job.width,
                [&](Range groups) { find(job, sign, by_group, groups, table.data()); });
  const auto collect = SPRAT_DISPATCH(collect_shares<T>);
  by_equal_work(by_source.offsets, job.width,
                [&](Range sources) { collect(job, sign, by_source, sources, table.data()); });
}

// Calls `step(entry, source, head, column, gradient)` for the winners of some groups and columns.
template <class T, class I, class Step>
void for_each_winner(const ExtremeGradient& job, ConstRows grad, ConstRows arg, const I* sources,
                     Range groups, Range columns, Step step) {
  const std::int64_t run = job.width / job.weights.heads;
  const std::int64_t none = job.entries;
  for (std::int64_t head = columns.begin / run; head * run < columns.end; ++head) {
    const Range own{std::max(columns.begin, head * run), std::min(columns.end, (head + 1) * run)};
    for (std::int64_t g = groups.begin; g < groups.end; ++g) {
      const auto* winners = reinterpret_cast<const std::int64_t*>(arg.row(g));
      const auto* gradients = reinterpret_cast<const T*>(grad.row(g));
      for (std::int64_t c = own.begin; c < own.end; ++c) {
        if (winners[c] != none) step(winners[c], sources[winners[c]], head, c, gradients[c]);
      }
    }
  }
}

template <class T, class I>
void send_to_winners(const ExtremeGradient& job, std::int64_t slabs, ConstRows arg,
                     const I* sources) {
  if (job.of_weights != nullptr) {
    parallel_ranges(job.groups, kLightGrain / 2 / (slabs * job.width), [&](Range groups) {
      for (std::int64_t s = 0; s < slabs; ++s) {
        for_each_winner<T>(
            job, job.grad.from(s, 0), arg.from(s, 0), sources, groups, {0, job.width},
            [x = job.x.from(s, 0), sums = static_cast<T*>(job.of_weights),
             heads = job.weights.heads](std::int64_t entry, std::int64_t source, std::int64_t head,
                                        std::int64_t c, T grad) {
              sums[entry * heads + head] += grad * reinterpret_cast<const T*>(x.row(source))[c];
            });
      }
    });
  }
  if (!job.of_x) return;
  // The widest strips that give each thread one, in whole cache lines.
  const std::int64_t strip = round_up(ceil_div(job.width, ceil_div(get_num_threads(), slabs)),
                                      kCacheLine / std::int64_t{sizeof(T)});
  parallel_slabs(slabs, ceil_div(job.width, strip), kLightGrain / (job.groups * strip),
                 [&](std::int64_t s, Range strips) {
                   for_each_winner<T>(
                       job, job.grad.from(s, 0), arg.from(s, 0), sources, {0, job.groups},
                       {strips.begin * strip, std::min(strips.end * strip, job.width)},
                       [sums = job.of_x.from(s, 0), weights = job.weights](
                           std::int64_t entry, std::int64_t source, std::int64_t head,
                           std::int64_t c, T grad) {
                         reinterpret_cast<T*>(sums.row(source))[c] +=
                             grad * HWY_STATIC_DISPATCH(weight_of)<T>(weights, entry, head);
                       });
                 });
}

}  // namespace

void gradient_to_winners(const ExtremeGradient& job, std::int64_t slabs, ConstRows arg,
                         Indices sources) {
  if (slabs == 0 || job.groups == 0 || job.width == 0) return;
  sources.visit([&](const auto* source) {
    job.dtype == DType::float32 ? send_to_winners<float>(job, slabs, arg, source)
                                : send_to_winners<double>(job, slabs, arg, source);
  });
}

void gradient_to_ties(const ExtremeGradient& job, bool is_max, const EntriesByEnd& by_group,
                      const EntriesByEnd& by_source) {
  if (job.width == 0) return;
  job.dtype == DType::float32 ? share_among_ties<float>(job, is_max ? 1 : -1, by_group, by_source)
                              : share_among_ties<double>(job, is_max ? 1 : -1, by_group, by_source);
}

}  // namespace sprat::kernels
#endif
