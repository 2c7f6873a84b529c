// `Lanes<T>`: the widest vector of `T` on the target being compiled.
#if defined(SPRAT_KERNELS_SIMD_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_SIMD_LANES_INL
#undef SPRAT_KERNELS_SIMD_LANES_INL
#else
#define SPRAT_KERNELS_SIMD_LANES_INL
#endif

#include "kernels/simd/targets.hpp"

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "kernels/simd/scalar_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

template <class T>
using Lanes = ScalarLanes<T>;

#else

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool kIsX86 = HWY_ARCH_X86 != 0;
inline constexpr bool kIsAvx512 = kIsX86 && HWY_TARGET <= HWY_AVX3;
// Where Highway emulates the conversion, it does not round to nearest or keep infinities.
inline constexpr bool kConvertsFloat16 = kIsX86 ? HWY_TARGET <= HWY_AVX2 : HWY_ARCH_ARM_A64 != 0;

/// Loads are what a gather runs short of, so two narrow indices take one.
template <class I>
HWY_INLINE std::array<std::uint64_t, 2> two_indices(const I* index) {
  if constexpr (sizeof(I) == 4 && std::endian::native == std::endian::little) {
    std::uint64_t both = 0;
    std::memcpy(&both, index, sizeof both);
    return {both & 0xffffffff, both >> 32};
  } else {
    return {static_cast<std::uint64_t>(index[0]), static_cast<std::uint64_t>(index[1])};
  }
}

/// `ScalarLanes`, on `kCount` floating-point elements at once.
template <class T, std::size_t kCount>
struct VectorLanes {
  using Element = T;
  using Number = Wide<T>;
  using Tag = hn::CappedTag<Number, kCount>;
  using Vector = hn::Vec<Tag>;
  using Mask = hn::Mask<Tag>;
  using Narrower = VectorLanes<T, (kCount + 1) / 2>;
  template <std::size_t kMost>
  using Capped = VectorLanes<T, std::min(kCount, kMost)>;

  static constexpr std::int64_t kLanes = kCount;
  static constexpr int kRegisters = kIsX86 && !kIsAvx512 ? 16 : 32;

  static HWY_INLINE Vector splat(Number value) { return hn::Set(Tag{}, value); }
  static HWY_INLINE Vector load_wide(const Number* from) { return hn::LoadU(Tag{}, from); }
  static HWY_INLINE void store_wide(Vector v, Number* to) { hn::StoreU(v, Tag{}, to); }

  static HWY_INLINE Vector load(const T* from) {
    if constexpr (std::is_same_v<T, Float16>) {
      return hn::PromoteTo(
          Tag{}, hn::LoadU(As<hwy::float16_t>{}, reinterpret_cast<const hwy::float16_t*>(from)));
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      const auto bits = hn::LoadU(As<std::uint16_t>{}, &from->bits);
      return hn::BitCast(Tag{}, hn::ShiftLeft<16>(hn::PromoteTo(As<std::int32_t>{}, bits)));
    } else {
      return load_wide(from);
    }
  }

  static HWY_INLINE Vector load_once(const T* from) {
    Vector v = load(from);
#if HWY_ARCH_X86
    asm("" : "+v"(v.raw));
#endif
    return v;
  }

  /// `from[index[k]]` in each lane `k`, by plain loads, which are faster than a gather instruction.
  template <class I>
  static HWY_INLINE Vector gather(const Number* from, const I* index) {
    if constexpr (sizeof(Vector) > 16) {
      return hn::Combine(Tag{}, Narrower::gather(from, index + kCount / 2),
                         Narrower::gather(from, index));
    } else {
      Vector v;
      const auto [first, second] = two_indices(index);
      if constexpr (kCount == 2) {
        v.raw = decltype(v.raw){from[first], from[second]};
      } else {
        const auto [third, fourth] = two_indices(index + 2);
        v.raw = decltype(v.raw){from[first], from[second], from[third], from[fourth]};
      }
      return v;
    }
  }

  static HWY_INLINE void store(Vector v, T* to) {
    if constexpr (std::is_same_v<T, Float16>) {
      hn::StoreU(hn::DemoteTo(As<hwy::float16_t>{}, v), As<hwy::float16_t>{},
                 reinterpret_cast<hwy::float16_t*>(to));
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      // Highway 1.0.3 truncates, so round to nearest even here.
      const As<std::uint32_t> words;
      const auto bits = hn::BitCast(words, v);
      const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
      const auto rounded = hn::ShiftRight<16>(hn::Add(bits, hn::Add(odd, hn::Set(words, 0x7fff))));
      const auto upper =
          hn::IfThenElse(hn::RebindMask(words, hn::IsNaN(v)), hn::Set(words, 0x7fc0), rounded);
      hn::StoreU(hn::DemoteTo(As<std::uint16_t>{}, hn::BitCast(As<std::int32_t>{}, upper)),
                 As<std::uint16_t>{}, &to->bits);
    } else {
      store_wide(v, to);
    }
  }

  static HWY_INLINE void stream(Vector v, T* to) {
    if constexpr (std::is_same_v<T, Number> && kCount * sizeof(T) >= 16) {
      hn::Stream(v, Tag{}, to);
    } else {
      store(v, to);
    }
  }

  static HWY_INLINE void store_positions(Vector v, std::int32_t first, std::int32_t* to,
                                         bool streams) {
    const As<std::int32_t> d;
    hn::Vec<As<std::int32_t> > whole;
    if constexpr (sizeof(Number) == 4) {
      whole = hn::Add(hn::ConvertTo(d, v), hn::Set(d, first));
    } else {
      whole = hn::Add(hn::DemoteTo(d, v), hn::Set(d, first));
    }
    if constexpr (kCount >= 4) {
      if (streams) return hn::Stream(whole, d, to);
    }
    hn::StoreU(whole, d, to);
  }

  static HWY_INLINE Vector add(Vector a, Vector b) { return hn::Add(a, b); }
  static HWY_INLINE Vector mul(Vector a, Vector b) { return hn::Mul(a, b); }
  static HWY_INLINE Vector mul_add(Vector a, Vector b, Vector c) { return hn::MulAdd(a, b, c); }
  static HWY_INLINE Number sum_of_lanes(Vector v) { return hn::GetLane(hn::SumOfLanes(Tag{}, v)); }
  /// The sums of lanes 0 and 1, 2 and 3, and so on: of `low`, and then of `high`.
  static HWY_INLINE Vector add_neighbours(Vector low, Vector high) {
#if HWY_TARGET == HWY_AVX2
    // It moves whole halves far more quickly than it moves lanes between them.
    if constexpr (sizeof(Vector) == 32) {
      const Vector a = hn::ConcatLowerLower(Tag{}, high, low);
      const Vector b = hn::ConcatUpperUpper(Tag{}, high, low);
      if constexpr (kCount == 4) {
        return add_pairs(a, b);
      } else {
        return hn::Add(Vector{_mm256_shuffle_ps(a.raw, b.raw, 0x88)},
                       Vector{_mm256_shuffle_ps(a.raw, b.raw, 0xdd)});
      }
    }
#endif
    return hn::Add(hn::ConcatEven(Tag{}, high, low), hn::ConcatOdd(Tag{}, high, low));
  }

  /// As many vectors as each has lanes, which are 2 or 4.
  using Square = Vector[kCount];

  /// Lane `k` is the sum of vector `k`'s lanes, as `(v0 + v1) + (v2 + v3)`.
  static HWY_INLINE Vector sums_of_lanes(const Square& v) {
    if constexpr (kCount == 2) {
      return add_pairs(v[0], v[1]);
    } else if constexpr (sizeof(Vector) == 32) {
      const Vector low = add_pairs(v[0], v[1]);
      const Vector high = add_pairs(v[2], v[3]);
      return hn::Add(hn::ConcatLowerLower(Tag{}, high, low),
                     hn::ConcatUpperUpper(Tag{}, high, low));
    } else {
      return add_neighbours(add_neighbours(v[0], v[1]), add_neighbours(v[2], v[3]));
    }
  }

  /// Lane `r` of vector `k` gets `from[r * stride + k]`. No lane leaves its block of 16 bytes.
  template <std::size_t kVectors>
  static HWY_INLINE void load_transposed(const Number* from, std::int64_t stride,
                                         Vector (&v)[kVectors]) {
    constexpr std::size_t kBlock = 16 / sizeof(Number);
    SPRAT_UNROLL
    for (std::size_t k = 0; k < kVectors; k += kBlock) {
      const auto rows = [=](std::int64_t r) HWY_ATTR SPRAT_INLINE {
        return load_blocks(from + r * stride + k, static_cast<std::int64_t>(kBlock) * stride);
      };
      v[k] = hn::InterleaveLower(Tag{}, rows(0), rows(kBlock / 2));
      v[k + 1] = hn::InterleaveUpper(Tag{}, rows(0), rows(kBlock / 2));
      if constexpr (kBlock == 4) {
        const Vector low = hn::InterleaveLower(Tag{}, rows(1), rows(3));
        const Vector high = hn::InterleaveUpper(Tag{}, rows(1), rows(3));
        v[k + 2] = hn::InterleaveLower(Tag{}, v[k + 1], high);
        v[k + 3] = hn::InterleaveUpper(Tag{}, v[k + 1], high);
        v[k + 1] = hn::InterleaveUpper(Tag{}, v[k], low);
        v[k] = hn::InterleaveLower(Tag{}, v[k], low);
      }
    }
  }

  static HWY_INLINE Vector sub(Vector a, Vector b) { return hn::Sub(a, b); }
  static HWY_INLINE Vector div(Vector a, Vector b) { return hn::Div(a, b); }
  // Highway's gives 0 for NaN.
  static HWY_INLINE Vector exp(Vector v) { return select(hn::IsNaN(v), v, hn::Exp(Tag{}, v)); }
  static HWY_INLINE Vector wrapped(Vector v) { return v; }
  static HWY_INLINE Vector divide(Vector v, std::int64_t count) {
    return hn::Div(v, splat(static_cast<Number>(count)));
  }

  template <bool kMax>
  static HWY_INLINE Mask beats(Vector v, Vector best) {
    return hn::AndNot(kMax ? hn::Le(v, best) : hn::Ge(v, best), hn::Eq(best, best));
  }

  template <bool kMax>
  static HWY_INLINE Vector extreme(Vector best, Vector v) {
    if constexpr (kIsX86) {
      // These give their second operand on a tie or a NaN, so only a new NaN needs care.
      return select(hn::Eq(v, v), kMax ? hn::Max(v, best) : hn::Min(v, best), v);
    } else {
      return select(beats<kMax>(v, best), v, best);
    }
  }

  template <bool kMax>
  static HWY_INLINE Number extreme_of_lanes(Vector v) {
    if (!hn::AllFalse(Tag{}, hn::IsNaN(v))) return std::numeric_limits<Number>::quiet_NaN();
    return hn::GetLane(kMax ? hn::MaxOfLanes(Tag{}, v) : hn::MinOfLanes(Tag{}, v));
  }

  static HWY_INLINE Mask ties(Vector v, Vector best) {
    return hn::Or(hn::Eq(v, best), hn::IsNaN(v));
  }

  /// `I` is int32 or uint8.
  template <class I>
  static HWY_INLINE Mask equals(const I* numbers, std::int64_t number) {
    using Whole = hwy::MakeSigned<Number>;
    const auto lanes = widened<Whole>(widened<std::int32_t>(hn::LoadU(As<I>{}, numbers)));
    return hn::RebindMask(Tag{}, hn::Eq(lanes, hn::Set(As<Whole>{}, static_cast<Whole>(number))));
  }

  static HWY_INLINE Mask first_lanes(std::int64_t count) {
    return hn::FirstN(Tag{}, static_cast<std::size_t>(count));
  }

  /// With zeros in the other lanes. A table of masks is quicker than `first_lanes`.
  static HWY_INLINE Vector only_first(std::int64_t count, Vector v) {
    using Whole = hwy::MakeSigned<Number>;
    alignas(64) static constexpr auto kMasks = [] {
      std::array<Whole, 2 * kCount> masks{};
      std::fill_n(masks.begin(), kCount, -1);
      return masks;
    }();
    return hn::And(v, hn::BitCast(Tag{}, hn::LoadU(As<Whole>{}, kMasks.data() + kLanes - count)));
  }

  static HWY_INLINE Vector select(Mask mask, Vector yes, Vector no) {
    return hn::IfThenElse(mask, yes, no);
  }

 private:
  template <class Other>
  using As = hn::Rebind<Other, Tag>;

  // One or two blocks of 16 bytes, which are `step` apart.
  static HWY_INLINE Vector load_blocks(const Number* from, std::int64_t step) {
    if constexpr (sizeof(Vector) == 16) {
      return load_wide(from);
    } else {
      return hn::Combine(Tag{}, Narrower::load_wide(from + step), Narrower::load_wide(from));
    }
  }

  // Of doubles: `a0 + a1`, `b0 + b1`, `a2 + a3`, and so on.
  static HWY_INLINE Vector add_pairs(Vector a, Vector b) {
    return hn::Add(hn::InterleaveLower(Tag{}, a, b), hn::InterleaveUpper(Tag{}, a, b));
  }

  template <class To, class V>
  static HWY_INLINE auto widened(V v) {
    if constexpr (std::is_same_v<hn::TFromV<V>, To>) {
      return v;
    } else {
      return hn::PromoteTo(As<To>{}, v);
    }
  }
};

template <class T>
using Lanes = std::conditional_t<std::is_same_v<T, Float16> && !kConvertsFloat16, ScalarLanes<T>,
                                 VectorLanes<T, HWY_MAX_BYTES / sizeof(Wide<T>)> >;

#endif

/// The vectors `make(i)` to `make(i + kCount - 1)`, with neighbouring lanes added until they fit in
/// one.
template <class L, int kCount, class Make>
HWY_INLINE typename L::Vector packed(const Make& make, std::int64_t i) {
  if constexpr (kCount == 1) {
    return make(i);
  } else {
    const auto low = packed<L, kCount / 2>(make, i);
    return L::add_neighbours(low, packed<L, kCount / 2>(make, i + kCount / 2));
  }
}

inline void fence_streaming_stores() { hwy::FlushStream(); }

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
