// The inner loop. A tile is a run of columns whose totals stay in registers for a whole group, and
// are stored once. Its last vector ends at its last column, overlapping the one before if need be,
// and a tile narrower than a vector uses narrower vectors. So no load or store needs a mask.
#if defined(SPRAT_KERNELS_SPMM_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_SPMM_TILE_INL
#undef SPRAT_KERNELS_SPMM_TILE_INL
#else
#define SPRAT_KERNELS_SPMM_TILE_INL
#endif

#include <algorithm>
#include <cstdint>

#include "core/memory.hpp"
#include "core/thresholds.hpp"
#include "kernels/spmm/finish-inl.hpp"
#include "kernels/spmm/ragged.hpp"
#include "platform/compiler.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

/// The totals of `kVectors` vectors of columns.
template <class L, class Policy, int kVectors>
class Tile {
 public:
  using T = typename L::Element;
  using Number = typename L::Number;
  using Vector = typename L::Vector;

  static constexpr std::int64_t kColumns = kVectors * L::kLanes;
  static constexpr bool kNarrow = kColumns * sizeof(T) <= kNarrowBytes;
  static constexpr bool kInterleaves = Policy::kInterleaves && kNarrow && kVectors <= 2;
  static constexpr std::int64_t kLines = ceil_div(kColumns * sizeof(T), kCacheLine);

  HWY_INLINE Tile(std::int64_t columns, Number start) : last_(columns - L::kLanes) {
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) totals_[k] = L::splat(start);
    if constexpr (Policy::kTracksArg) {
      SPRAT_UNROLL
      for (int k = 0; k < kVectors; ++k) winners_[k] = L::splat(Number{0});
    }
  }

  /// A row that is not aligned reaches into one more line.
  HWY_INLINE void prefetch(const std::byte* row) const {
    constexpr std::int64_t kElement = sizeof(T);
    SPRAT_UNROLL
    for (int line = 0; line < kLines; ++line) prefetch_line(row + line * kCacheLine);
    if constexpr (kColumns > 1)
      prefetch_line(row + (column(kVectors - 1) + L::kLanes) * kElement - 1);
  }

  HWY_INLINE void take(Number weight, const std::byte* row) {
    const Vector w = L::splat(weight);
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) {
      const Vector x = L::load(reinterpret_cast<const T*>(row) + column(k));
      if constexpr (Policy::kTracksArg) {
        const Vector v = L::wrapped(L::mul(w, x));
        const auto wins = L::template beats<Policy::kMax>(v, totals_[k]);
        totals_[k] = L::select(wins, v, totals_[k]);
        winners_[k] = L::select(wins, taken_, winners_[k]);
      } else {
        totals_[k] = Policy::template step<L>(totals_[k], w, x);
      }
    }
    if constexpr (Policy::kTracksArg) taken_ = L::add(taken_, L::splat(Number{1}));
  }

  HWY_INLINE void combine(const Tile& other) {
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) {
      totals_[k] = Policy::template combine<L>(totals_[k], other.totals_[k]);
    }
  }

  /// A group's totals become its result.
  HWY_INLINE void finish(Range group, bool mean, std::byte* row, bool streams = false) {
    if (mean) {
      const std::int64_t count = std::max<std::int64_t>(group.size(), 1);
      SPRAT_UNROLL
      for (int k = 0; k < kVectors; ++k) totals_[k] = L::divide(totals_[k], count);
    }
    streams ? stream(reinterpret_cast<T*>(row)) : store(reinterpret_cast<T*>(row));
  }

  HWY_INLINE void store(T* row) const {
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) L::store(totals_[k], row + column(k));
  }

  HWY_INLINE void stream(T* row) const {
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) L::stream(totals_[k], row + column(k));
  }

  HWY_INLINE void store_wide(Number* row) const {
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) L::store_wide(totals_[k], row + column(k));
  }

  HWY_INLINE void load_wide(const Number* row) {
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) totals_[k] = L::load_wide(row + column(k));
  }

  /// How many entries were taken before each column's winner.
  HWY_INLINE void store_winners(Number* row) const {
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k) L::store_wide(winners_[k], row + column(k));
  }

  /// The same, counted from `first`.
  HWY_INLINE void store_winners(std::int32_t first, std::int32_t* row, bool stream) const {
    SPRAT_UNROLL
    for (int k = 0; k < kVectors; ++k)
      L::store_positions(winners_[k], first, row + column(k), stream);
  }

 private:
  HWY_INLINE std::int64_t column(int k) const {
    return k + 1 == kVectors && kVectors > 1 && L::kLanes > 1 ? last_ : k * L::kLanes;
  }

  Vector totals_[kVectors];
  Vector winners_[Policy::kTracksArg ? kVectors : 1];
  Vector taken_ = L::splat(Number{0});
  std::int64_t last_;
};

/// A batch's entries, copied to locals, since a vector store may alias anything.
template <class Totals, bool kStaged>
class Entries {
 public:
  HWY_INLINE Entries(const Batch& batch, std::int64_t column)
      : x_(batch.x.from(0, 0, column * std::int64_t{sizeof(typename Totals::T)})),
        weights_(static_cast<const Number*>(batch.weights)),
        sources_(batch.sources),
        places_(batch.places),
        upcoming_(places_ + rows_ahead(Totals::kLines * kCacheLine, batch.lines_in_flight)) {}

  HWY_INLINE void give(std::int64_t p, Totals& tile) const {
    if constexpr (kStaged) {
      tile.prefetch(x_.data + upcoming_[p]);
      tile.take(weights_[p], x_.data + places_[p]);
    } else {
      tile.take(weights_[p], x_.row(sources_[p]));
    }
  }

 private:
  using Number = typename Totals::Number;

  ConstRows x_;
  const Number* weights_;
  const std::int32_t* sources_;
  const std::int64_t* places_;
  const std::int64_t* upcoming_;
};

inline constexpr std::int64_t kInterleavedEntries = 24;

template <class Policy, class Totals, bool kStaged>
HWY_INLINE Totals reduce_group(const Entries<Totals, kStaged>& entries, Range group,
                               std::int64_t columns) {
  using Number = typename Totals::Number;
  constexpr auto kIdentity = Policy::template identity<Number>();
  Totals tile{columns, group.size() == 0 ? Number{Policy::kEmpty} : kIdentity};
  std::int64_t p = group.begin;

  // A narrow tile would wait for each step's result, so a long group takes turns among four. Short
  // ones overlap with the next anyway, and would pay for two more branches.
  if constexpr (Totals::kInterleaves) {
    if (group.size() >= kInterleavedEntries) {
      Totals others[] = {tile, tile, tile};
      for (; p + 4 <= group.end; p += 4) {
        entries.give(p, tile);
        SPRAT_UNROLL
        for (int i = 0; i < 3; ++i) entries.give(p + 1 + i, others[i]);
      }
      tile.combine(others[0]);
      others[1].combine(others[2]);
      tile.combine(others[1]);
    }
  }
  for (; p < group.end; ++p) entries.give(p, tile);
  return tile;
}

template <class Number, class I>
HWY_NOINLINE void write_arg(const Spmm& job, Range entries, const Number* winners,
                            std::int64_t columns, I* HWY_RESTRICT arg) {
  if (entries.size() == 0) {
    std::fill_n(arg, columns, static_cast<I>(job.arg_if_empty));
  } else if (job.ids) {
    job.ids.from(entries.begin).visit([=](const auto* ids) HWY_ATTR {
      for (std::int64_t c = 0; c < columns; ++c)
        arg[c] = static_cast<I>(ids[static_cast<int>(winners[c])]);
    });
  } else {
    const auto first = static_cast<I>(entries.begin);
    for (std::int64_t c = 0; c < columns; ++c) arg[c] = first + static_cast<int>(winners[c]);
  }
}

/// Where most groups are empty, a test for each would be mispredicted at most of the others. So all
/// are stored as empty, and only those others are visited.
template <class Policy, class Totals, bool kStaged>
HWY_NOINLINE void reduce_few(const Batch& batch, const Entries<Totals, kStaged> all, Rows out,
                             std::int64_t columns, bool mean) {
  using T = typename Totals::T;
  const Totals empty{columns, typename Totals::Number{Policy::kEmpty}};
  for (std::int64_t g = 0, groups = batch.groups; g < groups; ++g)
    empty.store(reinterpret_cast<T*>(out.row(g)));

  const std::int32_t* bounds = batch.bounds;
  std::int32_t filled[kBatchGroups + 1];
  for (std::int64_t i = 0, count = list_filled(batch, filled); i < count; ++i) {
    const Range entries{bounds[filled[i]], bounds[filled[i] + 1]};
    reduce_group<Policy>(all, entries, columns).finish(entries, mean, out.row(filled[i]));
  }
}

/// Where short groups differ in length, most of the time would go to mispredicting their ends. So
/// entries are taken several at a time, past the end, and the total that stood there is read back.
/// The bits are those of `reduce_group`. With rows of over 32 bytes, the extra reads cost more.
template <class Totals, bool kStaged>
HWY_NOINLINE void sum_ragged(const Batch& batch, const Entries<Totals, kStaged> all, Rows out,
                             std::int64_t columns, bool mean) {
  using Number = typename Totals::Number;
  const std::int32_t* bounds = batch.bounds;
  for (std::int64_t g = 0, groups = batch.groups; g < groups; ++g) {
    const Range entries{bounds[g], bounds[g + 1]};
    Totals tile{columns, Number{0}};
    if (entries.size() >= kInterleavedEntries) {
      tile = reduce_group<Sum>(all, entries, columns);
    } else {
      alignas(kCacheLine) Number after[kGatheredLanes + 1][Totals::kColumns];
      std::int64_t p = entries.begin;
      for (; p + kGatheredLanes < entries.end; p = opaque(p + kGatheredLanes)) {
        SPRAT_UNROLL
        for (int k = 0; k < kGatheredLanes; ++k) all.give(p + k, tile);
      }
      tile.store_wide(after[0]);
      SPRAT_UNROLL
      for (int k = 0; k < kGatheredLanes; ++k) {
        all.give(p + k, tile);
        tile.store_wide(after[k + 1]);
      }
      tile.load_wide(after[entries.end - p]);
    }
    tile.finish(entries, mean, out.row(g));
  }
}

template <class L, class Policy, int kVectors, bool kStaged>
HWY_NOINLINE void reduce_tile(const Batch& batch, Range columns) {
  using T = typename L::Element;
  using Number = typename L::Number;
  using Totals = Tile<L, Policy, kVectors>;

  const Entries<Totals, kStaged> all{batch, columns.begin};
  const std::int64_t groups = batch.groups;
  const std::int32_t* bounds = batch.bounds;
  const Rows out = batch.to.out.from(0, 0, columns.begin * std::int64_t{sizeof(T)});
  const bool direct = batch.to.plain && batch.partial == nullptr;
  const bool mean = std::is_same_v<Policy, Sum> && batch.to.job->reduce == Reduce::mean;
  const bool stream = batch.to.stream;
  if constexpr (Totals::kNarrow && !Policy::kTracksArg) {
    if (direct && !stream && is_mostly_empty(batch)) {
      reduce_few<Policy>(batch, all, out, columns.size(), mean);
      return;
    }
  }
  if constexpr (std::is_same_v<Policy, Sum> && kVectors == 1 && L::kLanes > 1 &&
                sizeof(typename L::Vector) <= 32) {
    const std::int64_t count = bounds[groups];
    if (direct && !stream && batch.readable >= count + kGatheredLanes &&
        !reaches(steady_entries(bounds, groups, count), "ragged_group_entries")) {
      sum_ragged(batch, all, out, columns.size(), mean);
      return;
    }
  }
  const Finisher<L, Policy> finish{batch.to, columns};
  Number spilled[Totals::kColumns];

  for (std::int64_t g = 0; g < groups; ++g) {
    const Range entries{bounds[g], bounds[g + 1]};
    Totals tile = reduce_group<Policy>(all, entries, columns.size());
    if (direct) {
      tile.finish(entries, mean, out.row(g), stream);
    } else if (batch.partial != nullptr) {
      tile.store_wide(static_cast<Number*>(batch.partial) + columns.begin);
    } else {
      tile.store_wide(spilled);
      finish(g, entries.size(), spilled);
    }
    if constexpr (Policy::kTracksArg) {
      const Spmm& job = *batch.to.job;
      const Range own{batch.first_entry + entries.begin, batch.first_entry + entries.end};
      std::byte* const arg = batch.to.arg.row(g);
      if (direct && !job.ids && job.arg_dtype == DType::int32) {
        tile.store_winners(static_cast<std::int32_t>(own.size() > 0 ? own.begin : job.arg_if_empty),
                           reinterpret_cast<std::int32_t*>(arg) + columns.begin, stream);
        continue;
      }
      tile.store_winners(spilled);
      visit_index_dtype(job.arg_dtype, [&]<class I>(std::type_identity<I>) {
        write_arg(job, own, spilled, columns.size(), reinterpret_cast<I*>(arg) + columns.begin);
      });
    }
  }
}

/// Reduces as many of `columns` as one tile of at most `kVectors` holds, and returns how many.
template <class L, class Policy, int kVectors>
std::int64_t reduce_leading(const Batch& batch, Range columns) {
  if constexpr (kVectors > 1) {
    // Every size up to 8 is compiled for vectors, and only the powers of two for scalars.
    constexpr int kSmaller = kVectors > 8 || L::kLanes == 1 ? kVectors / 2 : kVectors - 1;
    if (columns.size() <= (kVectors - 1) * L::kLanes) {
      return reduce_leading<L, Policy, kSmaller>(batch, columns);
    }
  } else if constexpr (L::kLanes > 1) {
    if (columns.size() < L::kLanes) {
      return reduce_leading<typename L::Narrower, Policy, (L::kLanes > 2 ? 2 : 1)>(batch, columns);
    }
  }
  const std::int64_t count = std::min(columns.size(), kVectors * L::kLanes);
  constexpr bool kAlwaysStaged = !Tile<L, Policy, kVectors>::kNarrow;
  const auto reduce = batch.sources == nullptr ? reduce_tile<L, Policy, kVectors, true>
                                               : reduce_tile<L, Policy, kVectors, kAlwaysStaged>;
  reduce(batch, {columns.begin, columns.begin + count});
  return count;
}

template <class L, class Policy>
void reduce_batch(const Batch& batch) {
  constexpr int kWidest = Policy::template kWidestTile<L>;
  for (std::int64_t column = 0; column < batch.to.width;) {
    column += reduce_leading<L, Policy, kWidest>(batch, {column, batch.to.width});
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
