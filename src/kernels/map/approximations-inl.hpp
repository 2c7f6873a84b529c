// Vector forms of the transcendental functions, each for the inputs up to a limit. They are
// Highway's, but for `erf` and `erfinv`, which are minimax fits for float, `tan` and `tanh`.
#if defined(SPRAT_KERNELS_MAP_APPROXIMATIONS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_MAP_APPROXIMATIONS_INL
#undef SPRAT_KERNELS_MAP_APPROXIMATIONS_INL
#else
#define SPRAT_KERNELS_MAP_APPROXIMATIONS_INL
#endif

#include <array>
#include <limits>
#include <numbers>
#include <type_traits>

#include "kernels/simd/lanes-inl.hpp"
#include "sprat/unary.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

/// The size below which the vector form serves, or 0 if there is none.
template <class T>
constexpr T approximation_limit(Unary operation) {
  using enum Unary;
  if (Lanes<T>::kLanes == 1) return 0;
  constexpr bool kIsFloat = std::is_same_v<T, float>;
  switch (operation) {
    case asin:
    case atanh: return 1;
    case erfinv: return kIsFloat ? 1 : 0;
    case erf: return kIsFloat ? std::numeric_limits<T>::max() : 0;
    case expm1:
    case sinh: return 80;
    case sin: return 39000;
    case tan: return kIsFloat ? 0 : 39000;
    case asinh:
    case atan:
    case log1p:
    case tanh: return 0x1p60;
    default: return 0;
  }
}

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

/// The coefficients come highest first.
template <class D, class V, std::size_t kCount>
HWY_INLINE V polynomial(D d, V x, const std::array<float, kCount>& coefficients) {
  V sum = hn::Set(d, coefficients[0]);
  SPRAT_UNROLL
  for (std::size_t i = 1; i < kCount; ++i) sum = hn::MulAdd(sum, x, hn::Set(d, coefficients[i]));
  return sum;
}

template <class D, class V>
HWY_INLINE V vector_erf(D d, V x) {
  // erf(x) / x in x^2, up to 1, and then log(erfc(x)) in x - 1, up to 4.
  constexpr std::array kNear{7.85385782e-05F, -0.000801019254F, 0.00518832775F, -0.026853811F,
                             0.112835854F,    -0.37612626F,     1.12837911F};
  constexpr std::array kFar{0.000133162132F, -0.00160284631F, 0.00956705399F, -0.0413041227F,
                            -0.843167126F,   -2.63896275F,    -1.84960556F};
  const V one = hn::Set(d, 1);
  const V size = hn::Min(hn::Abs(x), hn::Set(d, 4));
  const V near = hn::Mul(size, polynomial(d, hn::Mul(size, size), kNear));
  const V far = hn::Sub(one, hn::Exp(d, polynomial(d, hn::Sub(size, one), kFar)));
  return hn::CopySign(hn::IfThenElse(hn::Lt(size, one), near, far), x);
}

template <class D, class V>
HWY_INLINE V vector_erfinv(D d, V x) {
  // With w = -log(1 - x^2): erfinv(x) / x in w - 2.5, up to w = 5, and then in sqrt(w) - 3.
  constexpr std::array kNear{-8.79105677e-09F, 2.32326443e-08F, 4.66170661e-07F, -3.46270485e-06F,
                             -4.96334769e-06F, 0.000218344445F, -0.0012527419F,  -0.00417738687F,
                             0.24664028F,      1.50140941F};
  constexpr std::array kFar{0.000125921724F, -0.000317018974F, -7.20262906e-05F, 0.00149392954F,
                            -0.00358938146F, 0.00568381697F,   -0.00763893593F,  0.00944562163F,
                            1.00167501F,     2.83297682F};
  const V w = hn::Neg(hn::Log(d, hn::NegMulAdd(x, x, hn::Set(d, 1))));
  const V near = polynomial(d, hn::Sub(w, hn::Set(d, 2.5F)), kNear);
  const V far = polynomial(d, hn::Sub(hn::Sqrt(w), hn::Set(d, 3)), kFar);
  return hn::Mul(x, hn::IfThenElse(hn::Lt(w, hn::Set(d, 5)), near, far));
}

/// e / (e + 2), where e = expm1(2 |x|) = 2^k expm1(r) + (2^k - 1). For float.
template <class D, class V>
HWY_INLINE V vector_tanh(D d, V x) {
  constexpr std::array kSeries{1 / 5040.0F, 1 / 720.0F, 1 / 120.0F, 1 / 24.0F, 1 / 6.0F, 0.5F};
  const V size = hn::Min(hn::Abs(hn::Add(x, x)), hn::Set(d, 20));
  // Adding this rounds to an integer, and leaves that and the exponent's bias in the lowest bits.
  const V shift = hn::Set(d, 0x1.8p23F + 127);
  const V shifted = hn::MulAdd(size, hn::Set(d, std::numbers::log2e_v<float>), shift);
  const V k = hn::Sub(shifted, shift);
  // ln 2 in two parts, of which the first is short enough for an exact product.
  constexpr float kHigh = 0x1.62e4p-1F;  // NOLINT(modernize-use-std-numbers)
  constexpr float kLow = 0x1.7f7d1cp-20F;
  const V r = hn::NegMulAdd(k, hn::Set(d, kLow), hn::NegMulAdd(k, hn::Set(d, kHigh), size));
  const V power =
      hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>{}, shifted)));
  const V e = hn::MulAdd(power, hn::MulAdd(hn::Mul(r, r), polynomial(d, r, kSeries), r),
                         hn::Sub(power, hn::Set(d, 1)));
  return hn::CopySign(hn::Div(e, hn::Add(e, hn::Set(d, 2))), x);
}

template <Unary kOperation, class D, class V>
HWY_INLINE V approximation(D d, V x) {
  using enum Unary;
  if constexpr (kOperation == erf)
    return vector_erf(d, x);
  else if constexpr (kOperation == erfinv)
    return vector_erfinv(d, x);
  else if constexpr (kOperation == tanh && std::is_same_v<hn::TFromD<D>, float>)
    return vector_tanh(d, x);
  else {
    // The rest are `x` itself near 0, which also keeps a zero's sign.
    const V y = [&]() HWY_ATTR {
      if constexpr (kOperation == asin) return hn::Asin(d, x);
      if constexpr (kOperation == asinh) return hn::Asinh(d, x);
      if constexpr (kOperation == atan) return hn::Atan(d, x);
      if constexpr (kOperation == atanh) return hn::Atanh(d, x);
      if constexpr (kOperation == expm1) return hn::Expm1(d, x);
      if constexpr (kOperation == log1p) return hn::Log1p(d, x);
      if constexpr (kOperation == sin) return hn::Sin(d, x);
      if constexpr (kOperation == sinh) return hn::Sinh(d, x);
      if constexpr (kOperation == tan) return hn::Div(hn::Sin(d, x), hn::Cos(d, x));
      if constexpr (kOperation == tanh) return hn::Tanh(d, x);
    }();
    const V tiny = hn::Set(d, std::numeric_limits<hn::TFromD<D>>::epsilon() / 4);
    return hn::IfThenElse(hn::Lt(hn::Abs(x), tiny), x, y);
  }
}

/// Maps one vector's worth. `exact` gives the lanes that the vector form cannot.
template <Unary kOperation, class T, class Exact>
HWY_INLINE void approximate(const T* from, T* to, const Exact& exact) {
  using L = Lanes<T>;
  constexpr T kLimit = approximation_limit<T>(kOperation);
  constexpr T kLowest = kOperation == Unary::log1p ? -1 : -kLimit;
  const typename L::Tag d;
  const auto x = L::load(from);
  const auto served = hn::And(hn::Gt(x, L::splat(kLowest)), hn::Lt(x, L::splat(kLimit)));
  L::store(L::select(served, approximation<kOperation>(d, x), x), to);
  if (hn::AllTrue(d, served)) return;
  std::array<T, L::kLanes> lanes;
  L::store(x, lanes.data());
  for (const T lane : lanes) {
    if (!(lane > kLowest && lane < kLimit)) *to = exact(lane);
    ++to;
  }
}

#else

template <Unary kOperation, class T, class Exact>
void approximate(const T* from, T* to, const Exact& exact);

#endif

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
