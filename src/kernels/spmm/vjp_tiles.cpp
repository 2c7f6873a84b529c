#include "kernels/spmm/vjp_tiles.hpp"

#include "kernels/simd/targets.hpp"
#include "platform/compiler.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/spmm/vjp_tiles.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <type_traits>

#include "kernels/cache.hpp"
#include "kernels/simd/lanes-inl.hpp"
#include "kernels/spmm/stage-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// A minimum is the maximum of the negated terms, and a NaN is a winner that ties with nothing but
// another.

template <class T>
HWY_INLINE T weight_of(const Weights& weights, std::int64_t entry, std::int64_t head) {
  if (weights.data == nullptr) return 1;
  return static_cast<const T*>(
      weights.data)[entry * weights.entry_stride + head * weights.head_stride];
}

template <class T>
HWY_INLINE void contest(T weight, const T* HWY_RESTRICT x, std::int64_t count, T* HWY_RESTRICT best,
                        T* HWY_RESTRICT tied) {
  for (std::int64_t c = 0; c < count; ++c) {
    const T term = weight * x[c];
    const bool wins = !(term <= best[c]) & (best[c] == best[c]);
    tied[c] = wins ? 1 : tied[c] + (ScalarLanes<T>::ties(term, best[c]) ? 1 : 0);
    best[c] = wins ? term : best[c];
  }
}

template <class T>
void find_shares_as(const SpmmVjp& job, int sign, const EntriesByEnd& entries, Range groups,
                    void* table) {
  const std::int64_t width = job.width;
  const std::int64_t run = width / job.weights.heads;
  const std::int64_t ahead = rows_ahead(width * std::int64_t{sizeof(T)}, kLinesFromCache);
  for (std::int64_t g = groups.begin; g < groups.end; ++g) {
    T* best = static_cast<T*>(table) + 2 * g * width;
    T* shares = best + width;
    std::fill_n(best, width, -std::numeric_limits<T>::infinity());
    std::fill_n(shares, width, 0);
    for (std::int64_t p = entries.offsets[g], end = entries.offsets[g + 1]; p < end; ++p) {
      prefetch_row(
          job.x.row(entries.other_ends[std::min(p + ahead, entries.other_ends.size() - 1)]),
          width * std::int64_t{sizeof(T)});
      const auto* x = reinterpret_cast<const T*>(job.x.row(entries.other_ends[p]));
      for (std::int64_t c = 0, head = 0; c < width; c += run, ++head) {
        contest(static_cast<T>(sign) * weight_of<T>(job.weights, entries.ids.map(p), head), x + c,
                run, best + c, shares + c);
      }
    }
    const auto* grad = reinterpret_cast<const T*>(job.grad.row(g));
    for (std::int64_t c = 0; c < width; ++c) shares[c] = grad[c] / shares[c];
  }
}

bool shorten_groups(Indices offsets, Range groups, const std::int32_t* HWY_RESTRICT arg,
                    std::int64_t width, std::uint8_t* HWY_RESTRICT winners) {
  std::uint32_t greatest = 0;
  for (std::int64_t g = groups.begin; g < groups.end; ++g) {
    const auto* row = reinterpret_cast<const std::uint32_t*>(arg) + g * width;
    const std::int64_t end = offsets[g + 1];
    std::int64_t block = offsets[g] / kWinnerBlock * kWinnerBlock;
    do {
      std::uint8_t* to = winners + row_of_short_winners(g, block) * width;
      const auto first = static_cast<std::uint32_t>(block);
      for (std::int64_t c = 0; c < width; ++c) {
        greatest = std::max(greatest, row[c]);
        to[c] = static_cast<std::uint8_t>(std::min<std::uint32_t>(row[c] - first, kWinnerBlock));
      }
    } while ((block += kWinnerBlock) < end);
  }
  return greatest <= offsets[offsets.size() - 1];
}

// A mark tells who won a column: the winner's number, in full or short, or the extreme itself.
struct NoMark {};
using ShortMark = std::uint8_t;

template <class Mark>
HWY_INLINE const std::byte* marks_for(ConstRows marks, std::int64_t group, std::int64_t entry) {
  return marks.row(std::is_same_v<Mark, ShortMark> ? row_of_short_winners(group, entry) : group);
}

template <class L, class Mark>
HWY_INLINE typename L::Mask has_won(const Mark* marks, std::int64_t entry,
                                    typename L::Vector term) {
  if constexpr (std::is_same_v<Mark, ShortMark>) {
    return L::equals(marks, entry & (kWinnerBlock - 1));
  } else if constexpr (std::is_integral_v<Mark>) {
    return L::equals(marks, entry);
  } else {
    return L::ties(term, L::load(marks));
  }
}

// One head of a batch.
template <class T>
struct Head {
  Range columns;
  const std::int64_t* groups;
  const std::int64_t* ids;
  const T* weights;
  std::int64_t weight_stride;
  T* of_weights;  // written by the last tile, when the weights have been read for the last time
  T* so_far;      // until then, the sums are here
};

// `kVectors` vectors of one head's columns.
template <class L, class Mark, int kVectors>
HWY_NOINLINE void collect_tile(const Collection& shared, const SourceBatch batch,
                               const Head<typename L::Element> head, std::int64_t column) {
  using T = typename L::Element;
  using Vector = typename L::Vector;
  constexpr bool kAllWin = std::is_same_v<Mark, NoMark>;
  constexpr std::int64_t kColumns = kVectors * L::kLanes;
  constexpr std::int64_t kBytes = kColumns * sizeof(T);
  constexpr std::int64_t kMarkBytes = kAllWin ? 0 : kColumns * sizeof(Mark);
  constexpr std::int64_t kInFlight = std::midpoint(kLinesFromCache, kLinesFromMemory);
  constexpr std::int64_t kAhead = rows_ahead(kBytes + kMarkBytes + kCacheLine, kInFlight);
  constexpr int kChains = kVectors > 2 ? 2 : 1;
  const Indices offsets = shared.job->by_source.offsets;
  const ConstRows sources = shared.job->x.from(0, 0, column * std::int64_t{sizeof(T)});
  const Rows of_sources = batch.of_x.from(0, 0, batch.of_x ? column * std::int64_t{sizeof(T)} : 0);
  const ConstRows shares = shared.shares.from(0, 0, column * std::int64_t{sizeof(T)});
  const ConstRows marks = shared.marks.from(0, 0, column * std::int64_t{sizeof(Mark)});
  const auto sign = static_cast<T>(shared.sign);
  const std::int64_t heads = shared.job->weights.heads;
  const bool is_first = column == head.columns.begin;
  const bool is_last = column + kColumns == head.columns.end;

  for (std::int64_t s = batch.sources.begin, p = 0; s < batch.sources.end; ++s) {
    const std::int64_t end = std::min(offsets[s + 1], batch.entries.end) - batch.entries.begin;
    // The entries' prefetches leave the hardware no room to fetch these in time.
    const std::int64_t soon = std::min(s + 3, batch.sources.end - 1);
    prefetch_row(sources.row(soon), kBytes);
    if (batch.of_x && !batch.stream)
      prefetch_row(of_sources.row(soon - batch.sources.begin), kBytes);
    Vector x[kVectors];
    Vector of_x[kVectors];
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) {
      x[k] = L::load(reinterpret_cast<const T*>(sources.row(s)) + k * L::kLanes);
      of_x[k] = L::splat(0);
    }
    for (; p < end; ++p) {
      prefetch_row(shares.row(head.groups[p + kAhead]), kBytes);
      if constexpr (!kAllWin) {
        prefetch_row(marks_for<Mark>(marks, head.groups[p + kAhead], head.ids[p + kAhead]),
                     kMarkBytes);
      }
      // In the order of their sources, the entries' numbers are scattered.
      prefetch_line(head.weights + head.ids[p + kAhead] * head.weight_stride);

      const std::int64_t group = head.groups[p];
      const std::int64_t entry = head.ids[p];
      const T weight = head.weights[entry * head.weight_stride];
      Vector dots[2] = {L::splat(0), L::splat(0)};
      SPRAT_UNROLL
      for (int k = 0; k < kVectors; ++k) {
        Vector& dot = dots[k % kChains];
        const auto share =
            L::load_once(reinterpret_cast<const T*>(shares.row(group)) + k * L::kLanes);
        const auto more_of_x = L::mul_add(L::splat(weight), share, of_x[k]);
        const auto more_dot = L::mul_add(x[k], share, dot);
        if constexpr (kAllWin) {
          of_x[k] = more_of_x;
          dot = more_dot;
        } else {
          const auto* mark = reinterpret_cast<const Mark*>(marks_for<Mark>(marks, group, entry));
          const auto won =
              has_won<L>(mark + k * L::kLanes, entry, L::mul(L::splat(sign * weight), x[k]));
          of_x[k] = L::select(won, more_of_x, of_x[k]);
          dot = L::select(won, more_dot, dot);
        }
      }
      if (head.of_weights == nullptr) continue;
      T total = L::sum_of_lanes(kChains == 2 ? L::add(dots[0], dots[1]) : dots[0]);
      if (!is_first) total += head.so_far[p];
      (is_last ? head.of_weights[entry * heads] : head.so_far[p]) = total;
    }
    if (!batch.of_x) continue;
    T* const row = reinterpret_cast<T*>(of_sources.row(s - batch.sources.begin));
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k)
      batch.stream ? L::stream(of_x[k], row + k * L::kLanes)
                   : L::store(of_x[k], row + k * L::kLanes);
  }
}

// The head's columns from `column` on, in ever narrower tiles.
template <class L, class Mark, int kVectors>
void collect_columns(const Collection& shared, const SourceBatch& batch,
                     const Head<typename L::Element>& head, std::int64_t column) {
  for (; column + kVectors * L::kLanes <= head.columns.end; column += kVectors * L::kLanes)
    collect_tile<L, Mark, kVectors>(shared, batch, head, column);
  if constexpr (kVectors > 1) {
    collect_columns<L, Mark, kVectors / 2>(shared, batch, head, column);
  } else if constexpr (L::kLanes > 1) {
    collect_columns<typename L::Narrower, Mark, 1>(shared, batch, head, column);
  }
}

template <class L, class Mark>
void collect_heads(const Collection& shared, const SourceBatch& batch) {
  using T = typename L::Element;
  const SpmmVjp& job = *shared.job;
  const EntriesByEnd& entries = job.by_source;
  const Range staged{batch.entries.begin, batch.entries.end + kMostRowsAhead};
  std::array<std::int64_t, kSourceBatch + kMostRowsAhead> groups;
  std::array<std::int64_t, kSourceBatch + kMostRowsAhead> ids;
  stage_places(entries.other_ends, staged, entries.other_ends.size(), 1, groups.data());
  stage_places(entries.ids, staged, entries.other_ends.size(), 1, ids.data());

  const T one = 1;
  const Weights weights = job.weights.data != nullptr ? job.weights : Weights{&one, 0, 0};
  auto* const of_weights = static_cast<T*>(job.of_weights);
  std::array<T, kSourceBatch> so_far;
  const std::int64_t run = job.width / job.weights.heads;
  for (std::int64_t h = 0; h < job.weights.heads; ++h) {
    const Head<T> head{.columns = {h * run, (h + 1) * run},
                       .groups = groups.data(),
                       .ids = ids.data(),
                       .weights = static_cast<const T*>(weights.data) + h * weights.head_stride,
                       .weight_stride = weights.entry_stride,
                       .of_weights = of_weights != nullptr ? of_weights + h : nullptr,
                       .so_far = so_far.data()};
    collect_columns<L, Mark, 8>(shared, batch, head, head.columns.begin);
  }
  if (batch.stream) fence_streaming_stores();
}

template <class T>
void collect_as(const Collection& shared, const SourceBatch& batch) {
  if (shared.award == Award::all) {
    collect_heads<Lanes<T>, NoMark>(shared, batch);
  } else if (shared.award == Award::short_winners) {
    collect_heads<Lanes<T>, ShortMark>(shared, batch);
  } else if (shared.award == Award::ties) {
    collect_heads<Lanes<T>, T>(shared, batch);
  } else if (shared.award == Award::winners) {
    collect_heads<Lanes<T>, std::int32_t>(shared, batch);
  } else {
    collect_heads<ScalarLanes<T>, std::int64_t>(shared, batch);
  }
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

void collect(const Collection& collection, const SourceBatch& batch) {
  const auto kernel = collection.job->dtype == DType::float32 ? SPRAT_DISPATCH(collect_as<float>)
                                                              : SPRAT_DISPATCH(collect_as<double>);
  kernel(collection, batch);
}

bool shorten(Indices offsets, Range groups, const std::int32_t* arg, std::int64_t width,
             std::uint8_t* winners) {
  return SPRAT_DISPATCH(shorten_groups)(offsets, groups, arg, width, winners);
}

void find_shares(const SpmmVjp& job, int sign, const EntriesByEnd& entries, Range groups,
                 void* table) {
  const auto kernel = job.dtype == DType::float32 ? SPRAT_DISPATCH(find_shares_as<float>)
                                                  : SPRAT_DISPATCH(find_shares_as<double>);
  kernel(job, sign, entries, groups, table);
}

}  // namespace sprat::kernels
#endif
