// The path for one column, in which vectors run along a group instead of across columns.
//
// A batch's terms are first written out in one flat loop, which has no group's end to mispredict
// and so keeps many loads in flight. A short group is then one masked vector, again with no branch.
#if defined(SPRAT_KERNELS_SPMM_COLUMN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_SPMM_COLUMN_INL
#undef SPRAT_KERNELS_SPMM_COLUMN_INL
#else
#define SPRAT_KERNELS_SPMM_COLUMN_INL
#endif

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/cache.hpp"
#include "kernels/spmm/finish-inl.hpp"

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
    __builtin_prefetch(x.row(rows[std::min(p + kLinesFromMemory, known - 1)]), 0, 2);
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
  for (; p < count; ++p) terms[p] = weights[p] * convert<Number>(x[p]);
}

/// All but the step across the lanes. `terms` may be read up to a vector past `count`.
template <class L, class Policy, class Number>
HWY_INLINE typename L::Vector reduce_terms(const Number* terms, std::int64_t count) {
  auto total = L::splat(Policy::template identity<Number>());
  std::int64_t p = 0;
  for (; p + L::kLanes < count; p += L::kLanes) {
    total = Policy::template combine<L>(total, L::load_wide(terms + p));
  }
  return L::select(L::first_lanes(count - p),
                   Policy::template combine<L>(total, L::load_wide(terms + p)), total);
}

/// Writes each group's total, and up to a vector more. Sums take the step across the lanes for
/// several groups at once, by adding neighbours, which has the same order wherever a group stands.
template <class L, class Policy, class Number>
HWY_INLINE void reduce_groups(const Number* terms, const std::int32_t* bounds, std::int64_t groups,
                              Number* totals) {
  const auto lanes_of = [=](std::int64_t g) HWY_ATTR __attribute__((always_inline)) {
    const std::int64_t first = bounds[std::min(g, groups)];
    return reduce_terms<L, Policy>(terms + first, bounds[std::min(g + 1, groups)] - first);
  };
  if constexpr (std::is_same_v<Policy, Sum>) {
    constexpr int kTogether = std::min<int>(L::kLanes, 4);
    for (std::int64_t g = 0; g < groups; g += kTogether) {
      auto sums = packed<L, kTogether>(lanes_of, g);
      SPRAT_UNROLL
      for (std::int64_t left = L::kLanes; left > kTogether; left /= 2)
        sums = L::add_neighbours(sums, sums);
      L::store_wide(sums, totals + g);
    }
  } else {
    for (std::int64_t g = 0; g < groups; ++g) {
      const Number total = Policy::template of_lanes<L>(lanes_of(g));
      totals[g] = bounds[g] == bounds[g + 1] ? Number{Policy::kEmpty} : total;
    }
  }
}

template <class L, class Policy>
void reduce_column(const Batch& batch) {
  using T = typename L::Element;
  using Number = typename L::Number;
  const std::int64_t groups = batch.groups;
  const std::int32_t* bounds = batch.bounds;
  alignas(kCacheLine) Number terms[kBatchEntries + L::kLanes];
  write_terms<L>(batch, bounds[groups], terms);
  L::store_wide(L::splat(Number{0}), terms + bounds[groups]);

  alignas(kCacheLine) Number totals[kBatchGroups + L::kLanes];
  reduce_groups<L, Policy>(terms, bounds, groups, totals);

  const Rows out = batch.to.out;
  if (batch.partial != nullptr) {
    *static_cast<Number*>(batch.partial) = totals[0];
  } else if (!batch.to.plain || batch.to.job->reduce == Reduce::mean) {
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
