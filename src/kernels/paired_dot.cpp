// Method. The pairs are walked in their own order, with both rows prefetched. A dot uses the widest
// vector that its width fills. Its last vector ends at the last column, and the lanes that this
// shares with the one before are left out of the sum, so no load needs a mask.
#include "kernels/paired_dot.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/paired_dot.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "core/parallel.hpp"
#include "kernels/cache.hpp"
#include "kernels/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

template <class L, class T>
HWY_INLINE typename L::Number dot(const T* a, const T* b, std::int64_t width) {
  constexpr std::int64_t kLanes = L::kLanes;
  auto even = L::splat({});
  auto odd = even;
  std::int64_t c = 0;
  // Integers keep to one sum: at -O3, GCC 12.2 vectorises two sums of widened products wrongly.
  for (; !std::is_integral_v<T> && c + 2 * kLanes <= width; c += 2 * kLanes) {
    even = L::mul_add(L::load(a + c), L::load(b + c), even);
    odd = L::mul_add(L::load(a + c + kLanes), L::load(b + c + kLanes), odd);
  }
  for (; c + kLanes <= width; c += kLanes) even = L::mul_add(L::load(a + c), L::load(b + c), even);
  if constexpr (kLanes > 1) {
    if (const std::int64_t last = width - kLanes; c < width) {
      odd = L::select(L::first_lanes(c - last), odd,
                      L::mul_add(L::load(a + last), L::load(b + last), odd));
    }
  }
  return L::sum_of_lanes(L::add(even, odd));
}

template <class L>
void dot_pairs(const PairedDot& shared, Range pairs) {
  if constexpr (L::kLanes > 1) {
    if (shared.width < L::kLanes) {
      dot_pairs<typename L::Narrower>(shared, pairs);
      return;
    }
  }
  using T = typename L::Element;
  const PairedDot job = shared;
  const std::int64_t row_bytes = job.heads * job.width * std::int64_t{sizeof(T)};
  const std::int64_t ahead = rows_ahead(row_bytes, kLinesFromCache);
  std::int64_t next = pairs.begin * job.heads;
  for (std::int64_t p = pairs.begin; p < pairs.end; ++p) {
    if (row_bytes >= kCacheLine && p + ahead < job.a_rows.size()) {
      prefetch_row(job.a.row(job.a_rows[p + ahead]), row_bytes);
      prefetch_row(job.b.row(job.b_rows[p + ahead]), row_bytes);
    }
    const auto* a = reinterpret_cast<const T*>(job.a.row(job.a_rows[p]));
    const auto* b = reinterpret_cast<const T*>(job.b.row(job.b_rows[p]));
    for (std::int64_t head = 0; head < job.heads; ++head) {
      const auto sum = dot<L>(a + head * job.width, b + head * job.width, job.width);
      if (job.wide_out) {
        static_cast<typename L::Number*>(job.out)[next++] = sum;
      } else {
        static_cast<T*>(job.out)[next++] = convert<T>(sum);
      }
    }
  }
}

template <class T>
void vector_dot_pairs(const PairedDot& job, Range pairs) {
  dot_pairs<Lanes<T>>(job, pairs);
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

void paired_dot(const PairedDot& job) {
  const auto kernel = visit_dtype(job.dtype, []<class T>(std::type_identity<T>) {
    if constexpr (kind_of(dtype_of<T>) == Kind::floating) {
      return SPRAT_DISPATCH(vector_dot_pairs<T>);
    } else {
      return &HWY_STATIC_DISPATCH(dot_pairs<ScalarLanes<T>>);
    }
  });
  const std::int64_t steps = std::max<std::int64_t>(job.heads * (1 + job.width / 16), 1);
  parallel_ranges(job.a_rows.size(), kLightGrain / 4 / steps,
                  [&](Range pairs) { kernel(job, pairs); });
}

}  // namespace sprat::kernels
#endif
