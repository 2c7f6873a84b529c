// The arithmetic of an edge program's steps, on one vector.
#if defined(SPRAT_KERNELS_EDGE_PROGRAM_FORMULAS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_EDGE_PROGRAM_FORMULAS_INL
#undef SPRAT_KERNELS_EDGE_PROGRAM_FORMULAS_INL
#else
#define SPRAT_KERNELS_EDGE_PROGRAM_FORMULAS_INL
#endif

#include <array>
#include <cmath>
#include <limits>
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

/// A vector's worth of `S`, which is `T` or a 16-bit float.
template <class T, class S>
HWY_INLINE void widen(const S* from, T* to) {
  for (std::int64_t i = 0; i < kLanesOf<T>; i += Lanes<S>::kLanes)
    Lanes<S>::store_wide(Lanes<S>::load(from + i), to + i);
}

template <class T, class S>
HWY_INLINE void narrow(const T* from, S* to) {
  for (std::int64_t i = 0; i < kLanesOf<T>; i += Lanes<S>::kLanes)
    Lanes<S>::store(Lanes<S>::load_wide(from + i), to + i);
}

/// Highway's is wrong for NaN, and far past an overflow.
template <class T>
HWY_INLINE Vector<T> exp_of(Vector<T> x) {
  const Tag<T> d;
  const Vector<T> limit = hn::Set(d, std::is_same_v<T, float> ? 89 : 710);
  const Vector<T> within = hn::Max(hn::Min(x, limit), hn::Neg(hn::Add(limit, limit)));
  return hn::IfThenElse(hn::Eq(x, x), hn::Exp(d, within), x);
}

/// Highway's is only for normal, positive numbers.
template <class T>
HWY_INLINE Vector<T> log_of(Vector<T> x) {
  const Tag<T> d;
  using Limits = std::numeric_limits<T>;
  const auto is_served =
      hn::And(hn::Ge(x, hn::Set(d, Limits::min())), hn::Le(x, hn::Set(d, Limits::max())));
  const Vector<T> served = hn::Log(d, hn::IfThenElse(is_served, x, hn::Set(d, 1)));
  if (hn::AllTrue(d, is_served)) return served;
  std::array<T, kLanesOf<T>> lanes;
  hn::StoreU(x, d, lanes.data());
  for (T& lane : lanes) lane = std::log(lane);
  return hn::IfThenElse(is_served, served, hn::LoadU(d, lanes.data()));
}

template <class T, class S>
HWY_INLINE Vector<T> rounded_to(Vector<T> x) {
  std::array<T, kLanesOf<T>> lanes;
  std::array<S, kLanesOf<T>> rounded;
  hn::StoreU(x, Tag<T>{}, lanes.data());
  narrow(lanes.data(), rounded.data());
  widen(rounded.data(), lanes.data());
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
