// The reductions, as policies of one loop. `L` is a `Lanes` type.
//
//   kTracksArg    whether the position of each winner is wanted
//   kInterleaves  whether a group's entries may be dealt among several totals, or lanes
//   kEmpty        what an empty group gives
//   kWidestTile   in vectors
#if defined(SPRAT_KERNELS_SPMM_POLICIES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_SPMM_POLICIES_INL
#undef SPRAT_KERNELS_SPMM_POLICIES_INL
#else
#define SPRAT_KERNELS_SPMM_POLICIES_INL
#endif

#include <limits>

#include "kernels/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

struct Sum {
  static constexpr bool kTracksArg = false;
  static constexpr bool kInterleaves = true;
  static constexpr int kEmpty = 0;
  template <class L>
  static constexpr int kWidestTile = L::kRegisters / 2;

  template <class Number>
  static constexpr Number identity() {
    return Number{0};
  }
  template <class L, class V>
  static HWY_INLINE V combine(V total, V v) {
    return L::add(total, v);
  }
  template <class L, class V>
  static HWY_INLINE V step(V total, V weight, V x) {
    return L::mul_add(weight, x, total);
  }
};

struct Product {
  static constexpr bool kTracksArg = false;
  static constexpr bool kInterleaves = false;
  static constexpr int kEmpty = 1;
  // It is rarely used, so not worth wide tiles' code.
  template <class L>
  static constexpr int kWidestTile = L::kRegisters / 8;

  template <class Number>
  static constexpr Number identity() {
    return Number{1};
  }
  template <class L, class V>
  static HWY_INLINE V combine(V total, V v) {
    return L::mul(total, v);
  }
  template <class L, class V>
  static HWY_INLINE V step(V total, V weight, V x) {
    return L::mul(total, L::mul(weight, x));
  }
};

template <bool kIsMax, bool kWithArg>
struct Extreme {
  static constexpr bool kMax = kIsMax;
  static constexpr bool kTracksArg = kWithArg;
  static constexpr bool kInterleaves = !kWithArg;
  static constexpr int kEmpty = 0;
  // Vectors of winners that spill from the registers cost less than a second pass over the rows.
  template <class L>
  static constexpr int kWidestTile = !kWithArg ? L::kRegisters / 2 : (L::kLanes > 1 ? 8 : 4);

  template <class Number>
  static constexpr Number identity() {
    using Limits = std::numeric_limits<Number>;
    if constexpr (Limits::has_infinity) return kMax ? -Limits::infinity() : Limits::infinity();
    return kMax ? Limits::lowest() : Limits::max();
  }
  template <class L, class V>
  static HWY_INLINE V combine(V best, V v) {
    return L::template extreme<kMax>(best, v);
  }
  template <class L, class V>
  static HWY_INLINE V step(V best, V weight, V x) {
    return combine<L>(best, L::wrapped(L::mul(weight, x)));
  }
  template <class L, class V>
  static HWY_INLINE auto of_lanes(V v) {
    return L::template extreme_of_lanes<kMax>(v);
  }
};

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
