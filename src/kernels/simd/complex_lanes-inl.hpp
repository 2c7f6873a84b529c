// `ComplexLanes<T>`: as much of `Lanes` as sums of complex products need.
#if defined(SPRAT_KERNELS_SIMD_COMPLEX_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_SIMD_COMPLEX_LANES_INL
#undef SPRAT_KERNELS_SIMD_COMPLEX_LANES_INL
#else
#define SPRAT_KERNELS_SIMD_COMPLEX_LANES_INL
#endif

#include <algorithm>
#include <cstdint>

#include "kernels/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

template <class T>
using ComplexLanes = ScalarLanes<T>;

#else

/// `kCount` complex numbers, whose parts take turns as they do in memory.
template <class T, std::size_t kCount>
struct PairedLanes {
  using Element = T;
  using Number = T;
  using Part = typename T::value_type;
  using Parts = VectorLanes<Part, 2 * kCount>;
  using Tag = typename Parts::Tag;
  using Vector = typename Parts::Vector;
  using Narrower = PairedLanes<T, (kCount + 1) / 2>;
  template <std::size_t kMost>
  using Capped = PairedLanes<T, std::min(kCount, kMost)>;

  static constexpr std::int64_t kLanes = kCount;
  static constexpr int kRegisters = Parts::kRegisters;

  static HWY_INLINE Vector splat(T value) {
    return hn::OddEven(Parts::splat(value.imag()), Parts::splat(value.real()));
  }
  static HWY_INLINE Vector load(const T* from) {
    return Parts::load(reinterpret_cast<const Part*>(from));
  }
  static HWY_INLINE Vector load_wide(const T* from) { return load(from); }
  static HWY_INLINE void store(Vector v, T* to) { Parts::store(v, reinterpret_cast<Part*>(to)); }
  static HWY_INLINE void store_wide(Vector v, T* to) { store(v, to); }
  static HWY_INLINE void stream(Vector v, T* to) { Parts::stream(v, reinterpret_cast<Part*>(to)); }

  template <class I>
  static HWY_INLINE Vector gather(const T* from, const I* index) {
    if constexpr (kCount == 1) {
      return load(from + *index);
    } else {
      return hn::Combine(Tag{}, Narrower::gather(from, index + kCount / 2),
                         Narrower::gather(from, index));
    }
  }

  static HWY_INLINE Vector add(Vector a, Vector b) { return hn::Add(a, b); }

  /// As `mul`, but for the signs of zeros, or else with a NaN.
  static HWY_INLINE Vector mul_finite(Vector a, Vector b) {
    const Vector signed_imag = hn::Xor(hn::DupOdd(a), splat({-Part{0}, Part{0}}));
    return hn::Add(hn::Mul(hn::DupEven(a), b), hn::Mul(signed_imag, hn::Reverse2(Tag{}, b)));
  }

  /// With the bits of `ScalarLanes::mul`, to which a factor of one is no factor.
  static HWY_INLINE Vector mul(Vector a, Vector b) {
    const auto is_one =
        hn::And(hn::Eq(hn::DupEven(a), Parts::splat(1)), hn::Eq(hn::DupOdd(a), Parts::splat(0)));
    return hn::IfThenElse(is_one, b, mul_finite(a, b));
  }

  static HWY_INLINE Vector mul_add(Vector a, Vector b, Vector c) { return add(mul(a, b), c); }
  static HWY_INLINE Vector divide(Vector v, std::int64_t count) { return Parts::divide(v, count); }

  static HWY_INLINE Vector only_first(std::int64_t count, Vector v) {
    return Parts::only_first(2 * count, v);
  }

  static HWY_INLINE void store_sum_of_lanes(Vector v, T* to) {
    if constexpr (kCount == 1) {
      store(v, to);
    } else {
      const typename Narrower::Tag half;
      Narrower::store_sum_of_lanes(hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)), to);
    }
  }
};

template <class T>
using ComplexLanes = PairedLanes<T, HWY_MAX_BYTES / sizeof(T)>;

#endif

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
