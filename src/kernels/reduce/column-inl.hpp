// The path for one column, in which vectors run along a group instead of across columns.
//
// A batch's terms are first written out in one flat loop, which has no group's end to mispredict
// and so keeps many loads in flight. A short group is then one masked vector, again with no branch.
#if defined(SPRAT_KERNELS_REDUCE_COLUMN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_REDUCE_COLUMN_INL
#undef SPRAT_KERNELS_REDUCE_COLUMN_INL
#else
#define SPRAT_KERNELS_REDUCE_COLUMN_INL
#endif

#include <algorithm>
#include <cstdint>

#include "kernels/reduce/finish-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

template <class L>
HWY_INLINE void write_terms(const Batch& batch, std::int64_t count,
                            typename L::Number* HWY_RESTRICT terms) {
  using T = typename L::Element;
  using Number = typename L::Number;
  const auto* weights = static_cast<const Number*>(batch.weights);
  const auto* x = reinterpret_cast<const T*>(batch.x.data);
  const std::int64_t step = batch.x.row_stride / std::int64_t{sizeof(T)};
  const Indices sources = batch.to.job->sources;
  if (sources) {
    sources.from(batch.first_entry).visit([=](const auto* row) HWY_ATTR {
      for (std::int64_t p = 0; p < count; ++p)
        terms[p] = weights[p] * convert<Number>(x[row[p] * step]);
    });
    return;
  }
  x += batch.first_entry * step;
  std::int64_t p = 0;
  for (; step == 1 && p + L::kLanes <= count; p += L::kLanes) {
    L::store_wide(L::mul(L::load_wide(weights + p), L::load(x + p)), terms + p);
  }
  for (; p < count; ++p) terms[p] = weights[p] * convert<Number>(x[p * step]);
}

/// `terms` may be read up to a vector past `count`.
template <class L, class Policy, class Number>
HWY_INLINE Number reduce_terms(const Number* terms, std::int64_t count) {
  auto total = L::splat(Policy::template identity<Number>());
  std::int64_t p = 0;
  for (; p + L::kLanes < count; p += L::kLanes) {
    total = Policy::template combine<L>(total, L::load_wide(terms + p));
  }
  total = L::select(L::first_lanes(count - p),
                    Policy::template combine<L>(total, L::load_wide(terms + p)), total);
  return Policy::template of_lanes<L>(total);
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

  const Rows out = batch.to.out;
  const bool direct =
      batch.to.plain && batch.partial == nullptr && batch.to.job->reduce != Reduce::mean;
  const Finisher<ScalarLanes<T>, Policy> finish{batch.to, {0, 1}};
  for (std::int64_t g = 0; g < groups; ++g) {
    const std::int64_t count = bounds[g + 1] - bounds[g];
    Number total = reduce_terms<L, Policy>(terms + bounds[g], count);
    if (!std::is_same_v<Policy, Sum> && count == 0) total = Number{Policy::kEmpty};
    if (direct) {
      *reinterpret_cast<T*>(out.row(g)) = convert<T>(total);
    } else if (batch.partial != nullptr) {
      *static_cast<Number*>(batch.partial) = total;
    } else {
      const Number spilled = total;
      finish(g, count, &spilled);
    }
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
