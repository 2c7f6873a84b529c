#include "kernels/gradient_tiles.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gradient_tiles.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <limits>
#include <type_traits>

#include "kernels/cache.hpp"
#include "kernels/simd/lanes-inl.hpp"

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
void find_shares_as(const SourceGradient& job, int sign, const EntriesByEnd& entries, Range groups,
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

// In the order of their sources, the entries' numbers are scattered.
template <class T>
HWY_INLINE void prefetch_entry(const SourceGradient& job, std::int64_t entry) {
  const Weights& weights = job.weights;
  if (weights.data != nullptr)
    __builtin_prefetch(static_cast<const T*>(weights.data) + entry * weights.entry_stride);
  if (job.of_weights != nullptr)
    __builtin_prefetch(static_cast<T*>(job.of_weights) + entry * weights.heads, 1);
}

// A mark tells who won a column: the winner's number, or the extreme itself.
struct NoMark {};

template <class L, class Mark>
HWY_INLINE typename L::Mask has_won(const Mark* marks, std::int64_t entry,
                                    typename L::Vector term) {
  if constexpr (std::is_integral_v<Mark>) {
    return L::equals(marks, entry);
  } else {
    return L::ties(term, L::load(marks));
  }
}

// `kVectors` vectors of one head's columns. `is_first` says whether they are its first.
template <class L, class Mark, int kVectors>
HWY_NOINLINE void collect_tile(const Collection& shared, Range sources, std::int64_t head,
                               std::int64_t column, bool is_first) {
  using T = typename L::Element;
  constexpr bool kAllWin = std::is_same_v<Mark, NoMark>;
  constexpr std::int64_t kColumns = kVectors * L::kLanes;
  constexpr std::int64_t kBytes = kColumns * sizeof(T);
  constexpr std::int64_t kMarkBytes = kAllWin ? 0 : kColumns * sizeof(Mark);
  constexpr std::int64_t kAhead =
      rows_ahead(kBytes + kMarkBytes + 2 * kCacheLine, kLinesFromMemory);
  const SourceGradient job = *shared.job;
  const EntriesByEnd& entries = job.by_source;
  const ConstRows shares = shared.shares.from(0, 0, column * std::int64_t{sizeof(T)});
  const ConstRows marks = shared.marks.from(0, 0, column * std::int64_t{sizeof(Mark)});
  const auto sign = static_cast<T>(shared.sign);
  const std::int64_t last = entries.other_ends.size() - 1;
  const Range piece = shared.piece;
  std::byte* const of_piece = shared.of_piece;

  for (std::int64_t s = sources.begin; s < sources.end; ++s) {
    const Range own =
        of_piece != nullptr ? piece : Range{entries.offsets[s], entries.offsets[s + 1]};
    if (own.size() > kSourcePiece) continue;
    typename L::Vector x[kVectors];
    typename L::Vector of_x[kVectors];
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) {
      x[k] = L::load(reinterpret_cast<const T*>(job.x.row(s)) + column + k * L::kLanes);
      of_x[k] = L::splat(0);
    }
    for (std::int64_t p = own.begin; p < own.end; ++p) {
      const std::int64_t later = std::min(p + kAhead, last);
      prefetch_row(shares.row(entries.other_ends[later]), kBytes);
      if constexpr (!kAllWin) prefetch_row(marks.row(entries.other_ends[later]), kMarkBytes);
      prefetch_entry<T>(job, entries.ids.map(later));

      const std::int64_t group = entries.other_ends[p];
      const std::int64_t entry = entries.ids.map(p);
      const T weight = weight_of<T>(job.weights, entry, head);
      auto dot = L::splat(0);
      SPRAT_UNROLL
      for (int k = 0; k < kVectors; ++k) {
        const auto share = L::load(reinterpret_cast<const T*>(shares.row(group)) + k * L::kLanes);
        const auto more_of_x = L::mul_add(L::splat(weight), share, of_x[k]);
        const auto more_dot = L::mul_add(x[k], share, dot);
        if constexpr (kAllWin) {
          of_x[k] = more_of_x;
          dot = more_dot;
        } else {
          const Mark* mark = reinterpret_cast<const Mark*>(marks.row(group)) + k * L::kLanes;
          const auto won = has_won<L>(mark, entry, L::mul(L::splat(sign * weight), x[k]));
          of_x[k] = L::select(won, more_of_x, of_x[k]);
          dot = L::select(won, more_dot, dot);
        }
      }
      if (job.of_weights == nullptr) continue;
      T& total = static_cast<T*>(job.of_weights)[entry * job.weights.heads + head];
      total = is_first ? L::sum_of_lanes(dot) : total + L::sum_of_lanes(dot);
    }
    if (!job.of_x) continue;
    T* const row = reinterpret_cast<T*>(of_piece != nullptr ? of_piece : job.of_x.row(s));
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) L::store(of_x[k], row + column + k * L::kLanes);
  }
}

// A head's columns from `column` on, in ever narrower tiles.
template <class L, class Mark, int kVectors>
void collect_columns(const Collection& job, Range sources, std::int64_t head, Range columns,
                     std::int64_t column) {
  for (; column + kVectors * L::kLanes <= columns.end; column += kVectors * L::kLanes) {
    collect_tile<L, Mark, kVectors>(job, sources, head, column, column == columns.begin);
  }
  if constexpr (kVectors > 1) {
    collect_columns<L, Mark, kVectors / 2>(job, sources, head, columns, column);
  } else if constexpr (L::kLanes > 1) {
    collect_columns<typename L::Narrower, Mark, 1>(job, sources, head, columns, column);
  }
}

template <class L, class Mark>
void collect_heads(const Collection& shared, Range sources) {
  const std::int64_t run = shared.job->width / shared.job->weights.heads;
  for (std::int64_t head = 0; head < shared.job->weights.heads; ++head) {
    collect_columns<L, Mark, 4>(shared, sources, head, {head * run, (head + 1) * run}, head * run);
  }
}

template <class T>
void collect_as(const Collection& shared, Range sources) {
  if (shared.award == Award::all) {
    collect_heads<Lanes<T>, NoMark>(shared, sources);
  } else if (shared.award == Award::ties) {
    collect_heads<Lanes<T>, T>(shared, sources);
  } else if (shared.job->by_source.other_ends.size() <= std::numeric_limits<std::int32_t>::max()) {
    collect_heads<Lanes<T>, std::int32_t>(shared, sources);
  } else {
    collect_heads<ScalarLanes<T>, std::int64_t>(shared, sources);
  }
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

void collect(const Collection& collection, Range sources) {
  const auto kernel = collection.job->dtype == DType::float32 ? SPRAT_DISPATCH(collect_as<float>)
                                                              : SPRAT_DISPATCH(collect_as<double>);
  kernel(collection, sources);
}

void find_shares(const SourceGradient& job, int sign, const EntriesByEnd& entries, Range groups,
                 void* table) {
  const auto kernel = job.dtype == DType::float32 ? SPRAT_DISPATCH(find_shares_as<float>)
                                                  : SPRAT_DISPATCH(find_shares_as<double>);
  kernel(job, sign, entries, groups, table);
}

}  // namespace sprat::kernels
#endif
