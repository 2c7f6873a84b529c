// Decoding a batch's indices and weights. See `ReduceKernel`.
#if defined(SPRAT_KERNELS_SPMM_STAGE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_SPMM_STAGE_INL
#undef SPRAT_KERNELS_SPMM_STAGE_INL
#else
#define SPRAT_KERNELS_SPMM_STAGE_INL
#endif

#include <algorithm>
#include <cstdint>

#include "kernels/simd/lanes-inl.hpp"
#include "kernels/spmm/kernel.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

inline void stage_bounds(Indices offsets, std::int64_t groups, std::int32_t* HWY_RESTRICT bounds) {
  offsets.visit([=](const auto* from) HWY_ATTR {
    const auto first = from[0];
    for (std::int64_t g = 0; g <= groups; ++g)
      bounds[g] = static_cast<std::int32_t>(from[g] - first);
  });
  std::fill_n(bounds + groups + 1, kGroupsTogether - 1, bounds[groups]);
}

/// A function of its own, since in a lambda each store might change what that has captured.
template <class I>
void scale_rows(const I* rows, std::int64_t count, std::int64_t stride,
                std::int64_t* HWY_RESTRICT places) {
  if (stride == 1) {
    std::copy_n(rows, count, places);
  } else {
    for (std::int64_t p = 0; p < count; ++p) places[p] = rows[p] * stride;
  }
}

inline void stage_places(Indices sources, Range entries, std::int64_t all, std::int64_t row_stride,
                         std::int64_t* HWY_RESTRICT places) {
  const std::int64_t known = std::min(entries.end, all) - entries.begin;
  if (sources) {
    sources.from(entries.begin).visit([=](const auto* rows) {
      scale_rows(rows, known, row_stride, places);
    });
  } else {
    for (std::int64_t p = 0; p < known; ++p) places[p] = (entries.begin + p) * row_stride;
  }
  std::fill(places + known, places + entries.size(), 0);
}

template <class L>
const void* stage_weights(const Weights& weights, std::int64_t head, Indices ids,
                          std::int64_t first, std::int64_t count, void* buffer) {
  using T = typename L::Element;
  using Number = typename L::Number;
  auto* staged = static_cast<Number*>(buffer);
  if (weights.data == nullptr) {
    std::fill_n(staged, count, Number{1});
    return staged;
  }

  const T* all = static_cast<const T*>(weights.data) + head * weights.head_stride;
  const std::int64_t stride = weights.entry_stride;
  if (ids) {
    ids.from(first).visit([=](const auto* id) HWY_ATTR {
      for (std::int64_t p = 0; p < count; ++p) staged[p] = convert<Number>(all[id[p] * stride]);
    });
    return staged;
  }
  if (std::is_same_v<T, Number> && stride == 1) return all + first;

  std::int64_t p = 0;
  for (; stride == 1 && p + L::kLanes <= count; p += L::kLanes) {
    L::store_wide(L::load(all + first + p), staged + p);
  }
  for (; p < count; ++p) staged[p] = convert<Number>(all[(first + p) * stride]);
  return staged;
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
