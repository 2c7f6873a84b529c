// An edge program's products with thin matrices, a row at a time.
#if defined(SPRAT_KERNELS_EDGE_PROGRAM_PRODUCTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_EDGE_PROGRAM_PRODUCTS_INL
#undef SPRAT_KERNELS_EDGE_PROGRAM_PRODUCTS_INL
#else
#define SPRAT_KERNELS_EDGE_PROGRAM_PRODUCTS_INL
#endif

#include <cstdint>

#include "kernels/edge_program/formulas-inl.hpp"
#include "platform/compiler.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

/// The sum of `weights[i * stride] * rows[i]` over `count` rows, which are padded to whole vectors.
template <class T>
struct Combination {
  const T* weights;
  std::int64_t stride;
  const T* const* rows;
  std::int64_t count;

  /// Calls `put(feature, vector)` for each vector of the features from `first` to `end`. Every
  /// feature has the same order of operations.
  template <std::int64_t kVectors = 8, class Put>
  HWY_INLINE void emit(std::int64_t first, std::int64_t end, const Put& put) const {
    const Tag<T> d;
    for (; first + kVectors * kLanesOf<T> <= end; first += kVectors * kLanesOf<T>) {
      Vector<T> sums[kVectors];
      SPRAT_UNROLL
      for (std::int64_t v = 0; v < kVectors; ++v) sums[v] = hn::Zero(d);
      for (std::int64_t i = 0; i < count; ++i) {
        const Vector<T> weight = hn::Set(d, weights[i * stride]);
        const T* row = rows[i] + first;
        SPRAT_UNROLL
        for (std::int64_t v = 0; v < kVectors; ++v)
          sums[v] = hn::MulAdd(weight, hn::LoadU(d, row + v * kLanesOf<T>), sums[v]);
      }
      SPRAT_UNROLL
      for (std::int64_t v = 0; v < kVectors; ++v) put(first + v * kLanesOf<T>, sums[v]);
    }
    if constexpr (kVectors > 1) emit<kVectors / 2>(first, end, put);
  }
};

/// The dot products of `values` with rows that lie `stride` apart, over `size` features.
template <class T>
struct Dots {
  const T* values;
  const T* rows;
  std::int64_t stride;
  std::int64_t size;

  /// Calls `put(row, dot product)` for each row from `first` to `end`.
  template <std::int64_t kRows = 4, class Put>
  HWY_INLINE void emit(std::int64_t first, std::int64_t end, const Put& put) const {
    const Tag<T> d;
    const std::int64_t whole = size / kLanesOf<T> * kLanesOf<T>;
    for (; first + kRows <= end; first += kRows) {
      const T* row = rows + first * stride;
      Vector<T> sums[kRows];
      SPRAT_UNROLL
      for (std::int64_t r = 0; r < kRows; ++r) sums[r] = hn::Zero(d);
      for (std::int64_t f = 0; f < whole; f += kLanesOf<T>) {
        const Vector<T> value = hn::LoadU(d, values + f);
        SPRAT_UNROLL
        for (std::int64_t r = 0; r < kRows; ++r)
          sums[r] = hn::MulAdd(value, hn::LoadU(d, row + r * stride + f), sums[r]);
      }
      SPRAT_UNROLL
      for (std::int64_t r = 0; r < kRows; ++r) {
        T sum = hn::GetLane(hn::SumOfLanes(d, sums[r]));
        for (std::int64_t f = whole; f < size; ++f) sum += values[f] * row[r * stride + f];
        put(first + r, sum);
      }
    }
    if constexpr (kRows > 1) emit<1>(first, end, put);
  }
};

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
