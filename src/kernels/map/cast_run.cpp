#include "kernels/map/cast_run.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/map/cast_run.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>

#include "kernels/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Between float and a 16-bit float. Every element goes through a vector, so that even the bits of a
// NaN do not depend on where a run ends.
template <class From, class To>
void cast_vectors(const void* source, std::int64_t from_step, void* target, std::int64_t to_step,
                  std::int64_t count) {
  using L = Lanes<std::conditional_t<HalfElement<From>, From, To>>;
  const auto cast = [](const From* from, To* to) HWY_ATTR {
    if constexpr (HalfElement<From>) {
      L::store_wide(L::load(from), to);
    } else {
      L::store(L::load_wide(from), to);
    }
  };
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  std::int64_t i = 0;
  for (; from_step == 1 && to_step == 1 && i + L::kLanes <= count; i += L::kLanes) {
    cast(from + i, to + i);
  }
  std::array<From, L::kLanes> gathered{};
  std::array<To, L::kLanes> results{};
  for (; i < count; i += L::kLanes) {
    const std::int64_t some = std::min(L::kLanes, count - i);
    for (std::int64_t k = 0; k < some; ++k) gathered.data()[k] = from[(i + k) * from_step];
    cast(gathered.data(), results.data());
    for (std::int64_t k = 0; k < some; ++k) to[(i + k) * to_step] = results.data()[k];
  }
}

template <class From, class To>
constexpr CastRun kVectorCast = cast_vectors<From, To>;

template <class Half>
CastRun half_cast(bool widen) {
  return widen ? kVectorCast<Half, float> : kVectorCast<float, Half>;
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {
namespace {

template <class From, class To>
void cast_scalars(const void* source, std::int64_t from_step, void* target, std::int64_t to_step,
                  std::int64_t count) {
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  if (from_step == 1 && to_step == 1) {
    std::transform(from, from + count, to, convert<To, From>);
  } else if (from_step == 0 && to_step == 1) {
    std::fill_n(to, count, convert<To>(*from));
  } else {
    for (std::int64_t i = 0; i < count; ++i) to[i * to_step] = convert<To>(from[i * from_step]);
  }
}

}  // namespace

CastRun cast_run(DType from, DType to) {
  return visit_dtype(from, [to]<class From>(std::type_identity<From>) {
    return visit_dtype(to, []<class To>(std::type_identity<To>) -> CastRun {
      if constexpr (HalfElement<From> && std::is_same_v<To, float>) {
        return SPRAT_DISPATCH(half_cast<From>)(true);
      } else if constexpr (std::is_same_v<From, float> && HalfElement<To>) {
        return SPRAT_DISPATCH(half_cast<To>)(false);
      } else {
        return cast_scalars<From, To>;
      }
    });
  });
}

}  // namespace sprat::kernels
#endif
