// Method. It avoids comparisons that could be mispredicted. A few columns are sorted by counting
// those that are smaller, in vectors, and many by way of a bitmap.
#include "kernels/sort/column_sorter.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sort/column_sorter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Each of up to `kCount` distinct numbers goes to the place that the count of smaller ones gives.
template <class Index, std::size_t kCount>
HWY_INLINE void sort_by_rank(const Index* from, std::int64_t count, Index* to) {
  std::array<Index, kCount> ranks{};
  for (std::int64_t i = 0; i < count; ++i) {
    const Index number = from[i];
    for (std::size_t k = 0; k < kCount; ++k) ranks[k] += number < from[k] ? 1 : 0;
  }
  for (std::int64_t i = 0; i < count; ++i) to[ranks.data()[i]] = from[i];
}

constexpr std::int64_t kFew = 64;

// `from` has room for `kFew`, and all of that is set.
template <class Index>
void sort_few(const Index* from, std::int64_t count, Index* to) {
  if (count <= kFew / 4) {
    sort_by_rank<Index, kFew / 4>(from, count, to);
  } else if (count <= kFew / 2) {
    sort_by_rank<Index, kFew / 2>(from, count, to);
  } else {
    sort_by_rank<Index, kFew>(from, count, to);
  }
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

using HWY_STATIC_DISPATCH(kFew);

template <class Index>
ColumnSorter<Index>::ColumnSorter(std::int64_t columns)
    : found_(columns + kFew),
      summaries_(ceil_div(columns, std::int64_t{64} * 64)),
      bitmap_(65 * summaries_),
      sort_few_(SPRAT_DISPATCH(sort_few<Index>)) {}

template <class Index>
void ColumnSorter<Index>::start() const {
  std::fill_n(found(), kFew, 0);
  std::fill_n(bitmap_.data(), 65 * summaries_, 0);
}

template <class Index>
void ColumnSorter<Index>::sort(std::int64_t count, Index* to) const {
  if (count <= kFew) {
    sort_few_(found(), count, to);
  } else if (summaries_ <= 16 * count) {
    sort_by_bitmap(count, to);
  } else {
    std::sort(to, std::copy_n(found(), count, to));
  }
}

template <class Index>
void ColumnSorter<Index>::sort_by_bitmap(std::int64_t count, Index* to) const {
  const Index* from = found();
  std::uint64_t* summary = bitmap_.data();
  std::uint64_t* words = summary + summaries_;
  for (std::int64_t i = 0; i < count; ++i) {
    words[from[i] >> 6] |= std::uint64_t{1} << (from[i] & 63);
    summary[from[i] >> 12] |= std::uint64_t{1} << (from[i] >> 6 & 63);
  }
  for (std::int64_t s = 0, end = summaries_; s < end; ++s) {
    for (std::uint64_t set = std::exchange(summary[s], 0); set != 0; set &= set - 1) {
      const std::int64_t w = s * 64 + std::countr_zero(set);
      for (std::uint64_t bits = std::exchange(words[w], 0); bits != 0; bits &= bits - 1) {
        *to++ = static_cast<Index>(w * 64 + std::countr_zero(bits));
      }
    }
  }
}

template class ColumnSorter<std::int32_t>;
template class ColumnSorter<std::int64_t>;

}  // namespace sprat::kernels
#endif
