// The path for one column, in which vectors run along a group instead of across columns.
//
// A group's last vector is masked, so only its length can be mispredicted. A sum of gathered terms
// takes four lanes, which wastes few on short groups, and makes its terms as it goes. Where that
// would wait for memory, or for a conversion, a batch's terms are first written out in one flat
// loop. Groups that are each the one before, shifted, need no gathers: there a vector runs across
// several. All three ways give the same bits.
#if defined(SPRAT_KERNELS_SPMM_COLUMN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_SPMM_COLUMN_INL
#undef SPRAT_KERNELS_SPMM_COLUMN_INL
#else
#define SPRAT_KERNELS_SPMM_COLUMN_INL
#endif

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/cache.hpp"
#include "kernels/spmm/finish-inl.hpp"
#include "platform/compiler.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

/// Not inlined, and unrolled by hand, so that it stays plain loads and stores. Those are faster
/// than a gather instruction, and than what a compiler puts in its place.
template <class T, class I>
HWY_NOINLINE void gather_column(const std::byte* x, std::int64_t stride, const I* rows,
                                std::int64_t count, T* to) {
  const auto gather = [=](auto step) {
    std::int64_t p = 0;
    for (; p + 8 <= count; p += 8) {
      SPRAT_UNROLL
      for (int k = 0; k < 8; ++k) std::memcpy(to + p + k, x + rows[p + k] * step, sizeof(T));
    }
    for (; p < count; ++p) std::memcpy(to + p, x + rows[p] * step, sizeof(T));
  };
  constexpr std::integral_constant<std::int64_t, sizeof(T)> kAdjacent;
  stride == kAdjacent ? gather(kAdjacent) : gather(stride);
}

/// The same from memory, where prefetches keep more lines in flight than loads do. `known` of the
/// rows may be read.
template <class T, class I>
HWY_NOINLINE void gather_far_column(ConstRows x, const I* rows, std::int64_t count,
                                    std::int64_t known, T* to) {
  for (std::int64_t p = 0; p < count; ++p) {
    prefetch_line<CacheLevel::second>(x.row(rows[std::min(p + kLinesFromMemory, known - 1)]));
    std::memcpy(to + p, x.row(rows[p]), sizeof(T));
  }
}

template <class L>
HWY_INLINE void write_terms(const Batch& batch, std::int64_t count, typename L::Number* terms) {
  using T = typename L::Element;
  using Number = typename L::Number;
  // Values that are wide already are multiplied where they land.
  alignas(kCacheLine) T narrow[std::is_same_v<T, Number> ? 1 : kBatchEntries];
  T* gathered = narrow;
  if constexpr (std::is_same_v<T, Number>) gathered = terms;
  const ConstRows column = batch.x;
  const T* x = gathered;
  if (const Indices sources = batch.to.job->sources) {
    sources.from(batch.first_entry).visit([&](const auto* rows) {
      if (batch.far_column) {
        gather_far_column(column, rows, count, sources.size() - batch.first_entry, gathered);
      } else {
        gather_column(column.data, column.row_stride, rows, count, gathered);
      }
    });
  } else if (column.row_stride == sizeof(T)) {
    x = reinterpret_cast<const T*>(column.row(batch.first_entry));
  } else {
    for (std::int64_t p = 0; p < count; ++p)
      gathered[p] = *reinterpret_cast<const T*>(column.row(batch.first_entry + p));
  }
  const auto* weights = static_cast<const Number*>(batch.weights);
  std::int64_t p = 0;
  for (; p + L::kLanes <= count; p += L::kLanes) {
    L::store_wide(L::mul(L::load_wide(weights + p), L::load(x + p)), terms + p);
  }
  for (; p < count; ++p) terms[p] = ScalarLanes<T>::mul(weights[p], convert<Number>(x[p]));
}

/// Terms that have been written out, and a vector more.
template <class L>
struct WrittenTerms {
  HWY_INLINE typename L::Vector at(std::int64_t p) const { return L::load_wide(terms + p); }
  HWY_INLINE void prefetch(std::int64_t /*p*/) const {}

  const typename L::Number* terms;
};

/// Terms that are made as they are asked for, from a contiguous column. A vector more may be.
template <class L, class I, bool kPrefetches>
struct GatheredTerms {
  using T = typename L::Element;

  HWY_INLINE typename L::Vector at(std::int64_t p) const {
    if constexpr (ComplexElement<T>) {
      return L::mul_finite(L::load_wide(weights + p), L::gather(x, rows + p));
    } else {
      return L::mul(L::load_wide(weights + p), L::gather(x, rows + p));
    }
  }
  HWY_INLINE void prefetch(std::int64_t p) const {
    if constexpr (kPrefetches) {
      prefetch_entries(weights, p);
      prefetch_entries(rows, p + kBatchEntries);  // which may be checked before it starts
    }
  }

  const T* weights;
  const T* x;
  const I* rows;
};

/// All but the step across the lanes.
template <class L, class Policy, class Terms>
HWY_INLINE typename L::Vector reduce_terms(const Terms& terms, std::int64_t p, std::int64_t end) {
  auto total = L::splat(Policy::template identity<typename L::Number>());
  for (const std::int64_t last = end - L::kLanes; p < last; p = opaque(p + L::kLanes)) {
    terms.prefetch(p);
    total = Policy::template combine<L>(total, terms.at(p));
  }
  if constexpr (std::is_same_v<Policy, Sum>) {
    return L::add(total, L::only_first(end - p, terms.at(p)));
  } else {
    return L::select(L::first_lanes(end - p), Policy::template combine<L>(total, terms.at(p)),
                     total);
  }
}

/// Writes each group's total, and up to a vector more. Sums take the step across the lanes for
/// several groups at once, by adding neighbours, which has the same order wherever a group stands.
template <class L, class Policy, class Terms, class Number>
HWY_NOINLINE void reduce_groups(const Terms terms, const std::int32_t* bounds, std::int64_t groups,
                                Number* totals) {
  const auto lanes_of = [=](std::int64_t g) HWY_ATTR SPRAT_INLINE {
    return reduce_terms<L, Policy>(terms, bounds[g], bounds[g + 1]);
  };
  if constexpr (ComplexElement<Number>) {
    for (std::int64_t g = 0; g < groups; ++g) L::store_sum_of_lanes(lanes_of(g), totals + g);
  } else if constexpr (!std::is_same_v<Policy, Sum>) {
    for (std::int64_t g = 0; g < groups; ++g) {
      const Number total = Policy::template of_lanes<L>(lanes_of(g));
      totals[g] = bounds[g] == bounds[g + 1] ? Number{Policy::kEmpty} : total;
    }
  } else if constexpr (L::kLanes <= kGroupsTogether) {
    for (std::int64_t g = 0; g < groups; g += L::kLanes) {
      typename L::Square lanes;
      SPRAT_UNROLL
      for (int k = 0; k < L::kLanes; ++k) lanes[k] = lanes_of(g + k);
      L::store_wide(L::sums_of_lanes(lanes), totals + g);
    }
  } else {
    for (std::int64_t g = 0; g < groups; g += kGroupsTogether) {
      auto sums = packed<L, kGroupsTogether>(lanes_of, g);
      SPRAT_UNROLL
      for (std::int64_t left = L::kLanes; left > kGroupsTogether; left /= 2)
        sums = L::add_neighbours(sums, sums);
      L::store_wide(sums, totals + g);
    }
  }
}

/// The sums of whole vectors of groups, each with the `length` sources of the one before, plus 1.
/// Vector `k` of the totals takes the terms that lane `k` of `kTerms` takes in `reduce_terms`.
template <class L, int kTerms, class Terms, class T>
HWY_NOINLINE void sum_shifted(const Terms terms, std::int64_t first, std::int64_t length,
                              std::int64_t groups, T* totals) {
  const auto* rows = terms.rows + first;
  for (std::int64_t g = 0; g < groups; g += L::kLanes) {
    typename L::Vector sums[kTerms];
    std::fill_n(sums, kTerms, L::splat(T{0}));
    const T* const weights = terms.weights + first + g * length;
    const auto take = [&](std::int64_t p, std::int64_t count) HWY_ATTR SPRAT_INLINE {
      typename L::Vector factors[kTerms];
      L::load_transposed(weights + p, length, factors);
      SPRAT_UNROLL
      for (int k = 0; k < kTerms; ++k) {
        if (k < count)
          sums[k] = L::add(sums[k], L::mul(factors[k], L::load(terms.x + g + rows[p + k])));
      }
    };
    std::int64_t p = 0;
    for (; p + kTerms < length; p = opaque(p + kTerms)) take(p, kTerms);
    take(p, length - p);
    if constexpr (kTerms == 4) {
      L::store_wide(L::add(L::add(sums[0], sums[1]), L::add(sums[2], sums[3])), totals + g);
    } else {
      L::store_wide(L::add(sums[0], sums[1]), totals + g);
    }
  }
}

/// Such a sum has `FewLanes`, and writes its totals `kGroupsTogether` at a time, at most.
template <class Policy>
HWY_INLINE bool is_gathered_sum(const Batch& batch) {
  return std::is_same_v<Policy, Sum> && batch.to.job->sources;
}

template <class L>
using FewLanes = typename L::template Capped<kGatheredLanes>;

template <class L, bool kPrefetches, class I, class T>
HWY_INLINE void sum_gathered(const Batch& batch, const I* rows, const std::int32_t* bounds,
                             std::int64_t groups, T* totals) {
  const GatheredTerms<FewLanes<L>, I, kPrefetches> terms{
      static_cast<const T*>(batch.weights), reinterpret_cast<const T*>(batch.x.data), rows};
  if constexpr (!ComplexElement<T>) {
    using Across = typename L::template Capped<32 / sizeof(T)>;
    if (const bool* shifts = batch.shifts; shifts != nullptr && bounds == batch.bounds) {
      for (std::int64_t g = 0; g < groups;) {
        const void* end = std::memchr(shifts + g, 0, static_cast<std::size_t>(groups - g));
        const std::int64_t run = (end ? static_cast<const bool*>(end) - shifts + 1 : groups) - g;
        if (const std::int64_t whole = run - run % Across::kLanes; whole > 0) {
          sum_shifted<Across, FewLanes<L>::kLanes>(terms, bounds[g], bounds[g + 1] - bounds[g],
                                                   whole, totals + g);
          g += whole;
        } else {
          reduce_groups<FewLanes<L>, Sum>(terms, bounds + g, FewLanes<L>::kLanes, totals + g);
          g += FewLanes<L>::kLanes;
        }
      }
      return;
    }
  }
  reduce_groups<FewLanes<L>, Sum>(terms, bounds, groups, totals);
}

/// Gathered terms make a NaN of a complex one times an infinity, which written ones pass on.
template <class Number>
bool has_complex_nan(const Number* totals, std::int64_t count) {
  std::int64_t found = 0;
  if constexpr (ComplexElement<Number>) {
    const auto* parts = reinterpret_cast<const typename Number::value_type*>(totals);
    for (std::int64_t i = 0; i < 2 * count; ++i) found += std::isnan(parts[i]) ? 1 : 0;
  }
  return found > 0;
}

template <class L, class Policy, class Number>
HWY_NOINLINE void write_totals(const Batch& batch, const std::int32_t* bounds, std::int64_t groups,
                               Number* totals) {
  const std::int64_t count = bounds[groups];
  const Indices sources = batch.to.job->sources;
  const bool takes_few = is_gathered_sum<Policy>(batch);
  if constexpr (std::is_same_v<Policy, Sum> && std::is_same_v<typename L::Element, Number>) {
    const bool is_near = !batch.far_column && batch.x.row_stride == sizeof(Number);
    if (takes_few && is_near && batch.readable >= count + FewLanes<L>::kLanes) {
      sources.from(batch.first_entry).visit([&](const auto* rows) HWY_ATTR {
        batch.far_entries ? sum_gathered<L, true>(batch, rows, bounds, groups, totals)
                          : sum_gathered<L, false>(batch, rows, bounds, groups, totals);
      });
      if (!has_complex_nan(totals, groups)) return;
    }
  }
  alignas(kCacheLine) Number terms[kBatchEntries + L::kLanes];
  write_terms<L>(batch, count, terms);
  L::store_wide(L::splat(Number{0}), terms + count);
  if (takes_few) {
    reduce_groups<FewLanes<L>, Sum>(WrittenTerms<FewLanes<L>>{terms}, bounds, groups, totals);
  } else {
    reduce_groups<L, Policy>(WrittenTerms<L>{terms}, bounds, groups, totals);
  }
}

/// The same, where most groups are empty. Only the others are visited.
template <class L, class Policy, class Number>
HWY_INLINE void write_few_totals(const Batch& batch, Number* totals) {
  const std::int32_t* all = batch.bounds;
  std::int32_t filled[kBatchGroups + 1];
  const std::int64_t count = list_filled(batch, filled);
  std::int32_t bounds[kBatchGroups + kGroupsTogether];
  for (std::int64_t i = 0; i < count; ++i) bounds[i] = all[filled[i]];
  std::fill_n(bounds + count, kGroupsTogether, all[batch.groups]);

  Number found[kBatchGroups + L::kLanes];
  write_totals<L, Policy>(batch, bounds, count, found);
  std::fill_n(totals, batch.groups, Number{Policy::kEmpty});
  for (std::int64_t i = 0; i < count; ++i) totals[filled[i]] = found[i];
}

template <class L, class Policy>
void reduce_column(const Batch& batch) {
  using T = typename L::Element;
  using Number = typename L::Number;
  const std::int64_t groups = batch.groups;
  const std::int32_t* bounds = batch.bounds;
  const Rows out = batch.to.out;
  const bool is_final =
      batch.partial == nullptr && batch.to.plain && batch.to.job->reduce != Reduce::mean;
  const bool in_place = is_gathered_sum<Policy>(batch) && groups % kGroupsTogether == 0 &&
                        std::is_same_v<T, Number> && is_final && out.row_stride == sizeof(T);
  alignas(kCacheLine) Number buffer[kBatchGroups + L::kLanes];
  Number* const totals = in_place ? reinterpret_cast<Number*>(out.data) : buffer;
  if (is_mostly_empty(batch)) {
    write_few_totals<L, Policy>(batch, totals);
  } else {
    write_totals<L, Policy>(batch, bounds, groups, totals);
  }

  if (in_place) return;
  if (batch.partial != nullptr) {
    *static_cast<Number*>(batch.partial) = totals[0];
  } else if (!is_final) {
    const Finisher<ScalarLanes<T>, Policy> finish{batch.to, {0, 1}};
    for (std::int64_t g = 0; g < groups; ++g) finish(g, bounds[g + 1] - bounds[g], totals + g);
  } else if (out.row_stride == sizeof(T)) {
    std::transform(totals, totals + groups, reinterpret_cast<T*>(out.data),
                   [](Number total) { return convert<T>(total); });
  } else {
    for (std::int64_t g = 0; g < groups; ++g)
      *reinterpret_cast<T*>(out.row(g)) = convert<T>(totals[g]);
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
