// Method. A run of a source's columns stays in registers, with their gradient, while its entries
// collect that of their groups: in every column, or in those that they won. So each row of the
// groups' gradient is read once for both results, and no two tasks write to one place.
// A long source is cut into pieces at fixed distances, whose gradients are then added up in order.
// For ties, a pass over each group first finds its extremes, and counts the entries at them.
//
// Workspace: a row for each piece, and for ties, two rows for each group.
#include "kernels/source_gradient.hpp"

#include "core/parallel.hpp"
#include "kernels/simd/targets.hpp"

#ifndef SPRAT_KERNELS_SOURCE_GRADIENT_TYPES  // this file is read once for each target
#define SPRAT_KERNELS_SOURCE_GRADIENT_TYPES
namespace sprat::kernels {

inline constexpr std::int64_t kSourcePiece = 4096;

enum class Award : std::uint8_t { all, winners, ties };

struct Collection {
  const SourceGradient* job;
  Award award;
  ConstRows shares;      // for each group, what an entry gets in each column that it won
  ConstRows marks = {};  // its columns' winners, or their extremes times `sign`
  int sign = 1;
  // If set, it does only this piece of one source, into this row. If not, it leaves out long ones.
  Range piece = {};
  std::byte* of_piece = nullptr;
};

}  // namespace sprat::kernels
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/source_gradient.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <limits>
#include <type_traits>

#include "core/memory.hpp"
#include "core/search.hpp"
#include "kernels/cache.hpp"
#include "kernels/move_rows.hpp"
#include "kernels/positions.hpp"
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

// A group's row of `table` is its extremes, and then each winner's share of its gradient.
template <class T>
void find_shares(const SourceGradient& job, T sign, const EntriesByEnd& entries, Range groups,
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
void collect(const Collection& shared, Range sources) {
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

using Kernel = void (*)(const Collection&, Range);

void collect_long_sources(const Collection& whole, Kernel kernel) {
  const SourceGradient& job = *whole.job;
  const Indices offsets = job.by_source.offsets;
  if (job.by_source.other_ends.size() <= kSourcePiece) return;
  const Array found = positions_where(offsets.size() - 1, [=](std::int64_t s) {
    return offsets[s + 1] - offsets[s] > kSourcePiece;
  });
  const Indices sources = found;
  const Array bounds = Array::empty({sources.size() + 1}, DType::int64);
  auto* first = bounds.mutable_data<std::int64_t>();  // of each one's pieces
  first[0] = 0;
  for (std::int64_t i = 0; i < sources.size(); ++i) {
    first[i + 1] = first[i] + ceil_div(offsets[sources[i] + 1] - offsets[sources[i]], kSourcePiece);
  }

  const std::int64_t pieces = first[sources.size()];
  const std::int64_t row_bytes = job.width * size_of(job.dtype);
  const Scratch<std::byte> rows{(pieces + sources.size()) * row_bytes};
  parallel_for(pieces, [&](std::int64_t piece) {
    const std::int64_t i =
        last_where(0, sources.size(), [=](std::int64_t k) { return first[k] <= piece; });
    const std::int64_t begin = offsets[sources[i]] + (piece - first[i]) * kSourcePiece;
    Collection part = whole;
    part.piece = {begin, std::min(begin + kSourcePiece, offsets[sources[i] + 1])};
    part.of_piece = rows.data() + piece * row_bytes;
    kernel(part, {sources[i], sources[i] + 1});
  });
  if (!job.of_x || pieces == 0) return;
  std::byte* const sums = rows.data() + pieces * row_bytes;
  grouped_reduce({.dtype = job.dtype,
                  .reduce = Reduce::sum,
                  .groups = sources.size(),
                  .width = job.width,
                  .offsets = bounds,
                  .x = {rows.data(), 0, row_bytes},
                  .x_rows = pieces,
                  .out = {sums, 0, row_bytes}});
  move_rows({.count = sources.size(),
             .row_bytes = row_bytes,
             .from = {sums, 0, row_bytes},
             .to = job.of_x,
             .to_rows = sources});
}

void run(const Collection& collection) {
  const SourceGradient& job = *collection.job;
  const Kernel kernel = job.dtype == DType::float32 ? SPRAT_DISPATCH(collect<float>)
                                                    : SPRAT_DISPATCH(collect<double>);
  by_equal_work(job.by_source.offsets, job.width,
                [&](Range sources) { kernel(collection, sources); });
  collect_long_sources(collection, kernel);
}

template <class T>
void share_among_ties(const SourceGradient& job, int sign, const EntriesByEnd& by_group) {
  const Scratch<T> table{saturating_product(2 * (by_group.offsets.size() - 1), job.width)};
  const auto find = SPRAT_DISPATCH(find_shares<T>);
  by_equal_work(by_group.offsets, job.width, [&](Range groups) {
    find(job, static_cast<T>(sign), by_group, groups, table.data());
  });

  const std::int64_t row_bytes = job.width * std::int64_t{sizeof(T)};
  const ConstRows extremes{reinterpret_cast<const std::byte*>(table.data()), 0, 2 * row_bytes};
  run({&job, Award::ties, extremes.from(0, 0, row_bytes), extremes, sign});
}

}  // namespace

void gradient_to_all(const SourceGradient& job) { run({&job, Award::all, job.grad}); }

void gradient_to_winners(const SourceGradient& job, ConstRows arg) {
  run({&job, Award::winners, job.grad, arg});
}

void gradient_to_ties(const SourceGradient& job, bool is_max, const EntriesByEnd& by_group) {
  (job.dtype == DType::float32 ? share_among_ties<float>
                               : share_among_ties<double>)(job, is_max ? 1 : -1, by_group);
}

}  // namespace sprat::kernels
#endif
