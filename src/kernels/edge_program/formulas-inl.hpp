// The arithmetic of an edge program's steps, on one vector.
#if defined(SPRAT_KERNELS_EDGE_PROGRAM_FORMULAS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_EDGE_PROGRAM_FORMULAS_INL
#undef SPRAT_KERNELS_EDGE_PROGRAM_FORMULAS_INL
#else
#define SPRAT_KERNELS_EDGE_PROGRAM_FORMULAS_INL
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include "kernels/edge_program/program.hpp"
#include "kernels/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
inline constexpr std::int64_t kLanesOf = static_cast<std::int64_t>(hn::MaxLanes(Tag<T>{}));

/// `kCount` elements of `S`, which is `T` or a 16-bit float. They fit in a vector.
template <std::int64_t kCount, class T, class S>
HWY_INLINE void widen(const S* from, T* to) {
  using L = typename Lanes<S>::template Capped<std::max<std::size_t>(kCount, 1)>;
  for (std::int64_t i = 0; i < kCount; i += L::kLanes) L::store_wide(L::load(from + i), to + i);
}

template <std::int64_t kCount, class T, class S>
HWY_INLINE void narrow(const T* from, S* to) {
  using L = typename Lanes<S>::template Capped<std::max<std::size_t>(kCount, 1)>;
  for (std::int64_t i = 0; i < kCount; i += L::kLanes) L::store(L::load_wide(from + i), to + i);
}

/// `x * 2^k`, for a whole `k` of up to twice the exponent's range.
HWY_INLINE Vector<float> scaled(Vector<float> x, Vector<float> k) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Vector<float>{_mm512_maskz_scalef_ps(0xFFFF, x.raw, k.raw)};
#else
  const Tag<float> d;
  const hn::RebindToSigned<Tag<float>> integers;
  const auto biased = hn::Add(hn::ConvertTo(integers, k), hn::Set(integers, 2 * 127));
  const auto half = hn::ShiftRight<1>(biased);
  return hn::Mul(hn::Mul(x, hn::BitCast(d, hn::ShiftLeft<23>(half))),
                 hn::BitCast(d, hn::ShiftLeft<23>(hn::Sub(biased, half))));
#endif
}

/// 2^k exp(r), with r = x - k ln 2. It has a shorter chain of dependent steps than Highway's.
HWY_INLINE Vector<float> exp_in_range(Vector<float> x) {
  const Tag<float> d;
  const auto set = [&](float number) HWY_ATTR { return hn::Set(d, number); };
  const auto rounder = set(0x1.8p23F);
  const auto k = hn::Sub(hn::MulAdd(x, set(std::numbers::log2e_v<float>), rounder), rounder);
  // ln 2 in two parts, of which the first is short enough for an exact product.
  constexpr float kHigh = 0x1.62e4p-1F;  // NOLINT(modernize-use-std-numbers)
  const auto r = hn::NegMulAdd(k, set(0x1.7f7d1cp-20F), hn::NegMulAdd(k, set(kHigh), x));
  const auto square = hn::Mul(r, r);
  // A least-squares fit of (exp(r) - 1 - r) / r^2.
  const auto high =
      hn::MulAdd(square, set(0.001375115F), hn::MulAdd(r, set(0.008368988F), set(0.041669544F)));
  const auto fit = hn::MulAdd(square, high, hn::MulAdd(r, set(0.16666518F), set(0.49999988F)));
  return scaled(hn::Add(hn::MulAdd(square, fit, r), set(1)), k);
}

HWY_INLINE Vector<double> exp_in_range(Vector<double> x) { return hn::Exp(Tag<double>{}, x); }

template <class T>
HWY_INLINE Vector<T> exp_of(Vector<T> x) {
  const Tag<T> d;
  constexpr bool kIsFloat = std::is_same_v<T, float>;
  const Vector<T> within =
      hn::Max(hn::Min(x, hn::Set(d, kIsFloat ? 89 : 710)), hn::Set(d, kIsFloat ? -105 : -750));
  return hn::IfThenElse(hn::Eq(x, x), exp_in_range(within), x);
}

/// `vector`, but for `exact` in the lanes that it does not serve.
template <class T, class Mask, class Exact>
HWY_INLINE Vector<T> patched(Vector<T> vector, Vector<T> x, Mask is_served, const Exact& exact) {
  const Tag<T> d;
  if (hn::AllTrue(d, is_served)) return vector;
  std::array<T, kLanesOf<T>> lanes;
  hn::StoreU(x, d, lanes.data());
  for (T& lane : lanes) lane = exact(lane);
  return hn::IfThenElse(is_served, vector, hn::LoadU(d, lanes.data()));
}

template <class T>
HWY_INLINE Vector<T> cos_of(Vector<T> x) {
  const Tag<T> d;
  const auto is_served = hn::Lt(hn::Abs(x), hn::Set(d, 39000));
  return patched<T>(hn::Cos(d, hn::IfThenElseZero(is_served, x)), x, is_served,
                    [](T lane) { return std::cos(lane); });
}

/// Highway's is only for normal, positive numbers.
template <class T>
HWY_INLINE Vector<T> log_of(Vector<T> x) {
  const Tag<T> d;
  using Limits = std::numeric_limits<T>;
  const auto is_served =
      hn::And(hn::Ge(x, hn::Set(d, Limits::min())), hn::Le(x, hn::Set(d, Limits::max())));
  const auto is_zero = hn::Eq(x, hn::Zero(d));  // as half of the lanes are after a ReLU
  const Vector<T> logs = hn::IfThenElse(is_zero, hn::Set(d, -Limits::infinity()),
                                        hn::Log(d, hn::IfThenElse(is_served, x, hn::Set(d, 1))));
  return patched<T>(logs, x, hn::Or(is_served, is_zero), [](T lane) { return std::log(lane); });
}

template <class T, class S>
HWY_INLINE Vector<T> rounded_to(Vector<T> x) {
  std::array<T, kLanesOf<T>> lanes;
  std::array<S, kLanesOf<T>> rounded;
  hn::StoreU(x, Tag<T>{}, lanes.data());
  narrow<kLanesOf<T>>(lanes.data(), rounded.data());
  widen<kLanesOf<T>>(rounded.data(), lanes.data());
  return hn::LoadU(Tag<T>{}, lanes.data());
}

/// Inputs that the opcode does not have are not read.
template <Opcode kOpcode, class T>
HWY_INLINE Vector<T> formula(const T* first, const T* second, const T* third) {
  using enum Opcode;
  const Tag<T> d;
  const Vector<T> one = hn::Set(d, 1);
  const Vector<T> a = hn::LoadU(d, first);
  if constexpr (kOpcode == exp) {
    return exp_of<T>(a);
  } else if constexpr (kOpcode == log) {
    return log_of<T>(a);
  } else if constexpr (kOpcode == cos) {
    return cos_of<T>(a);
  } else if constexpr (kOpcode == sigmoid) {
    return hn::Div(one, hn::Add(one, exp_of<T>(hn::Neg(a))));
  } else if constexpr (kOpcode == float16 || kOpcode == bfloat16) {
    return rounded_to<T, std::conditional_t<kOpcode == float16, Float16, BFloat16>>(a);
  } else {
    const Vector<T> b = hn::LoadU(d, second);
    if constexpr (kOpcode == add) return hn::Add(a, b);
    if constexpr (kOpcode == sub) return hn::Sub(a, b);
    if constexpr (kOpcode == mul) return hn::Mul(a, b);
    if constexpr (kOpcode == div) return hn::Div(a, b);
    if constexpr (kOpcode == maximum)
      return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
    if constexpr (kOpcode == minimum)
      return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
    if constexpr (kOpcode == less) return hn::IfThenElseZero(hn::Lt(a, b), one);
    if constexpr (kOpcode == less_equal) return hn::IfThenElseZero(hn::Le(a, b), one);
    if constexpr (kOpcode == equal) return hn::IfThenElseZero(hn::Eq(a, b), one);
    if constexpr (kOpcode == where)
      return hn::IfThenElse(hn::Eq(a, hn::Zero(d)), hn::LoadU(d, third), b);
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
