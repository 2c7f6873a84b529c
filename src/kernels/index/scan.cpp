#include "kernels/index/scan.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/index/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <vector>

#include "core/parallel.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Plain C++, compiled for each target because the baseline cannot compare 64-bit vectors.
IndexSummary summarize_range(Indices indices, Range range) {
  constexpr std::int64_t kBlock = 1 << 16;  // within one, counts are as narrow as the indices
  return indices.visit([range]<class I>(const I* index) HWY_ATTR {
    I least = index[range.begin];
    I greatest = least;
    std::int64_t all_falls = 0;
    std::int64_t all_repeats = 0;
    for (std::int64_t i = std::max<std::int64_t>(range.begin, 1); i < range.end;) {
      I falls = 0;
      I repeats = 0;
      for (const std::int64_t end = std::min(i + kBlock, range.end); i < end; ++i) {
        least = std::min(least, index[i]);
        greatest = std::max(greatest, index[i]);
        falls += index[i] < index[i - 1] ? 1 : 0;
        repeats += index[i] == index[i - 1] ? 1 : 0;
      }
      all_falls += falls;
      all_repeats += repeats;
    }
    return IndexSummary{least, greatest, all_falls, all_repeats};
  });
}

// A negative index gives 2^63 or more.
std::uint64_t greatest_unsigned(Indices indices, Range range) {
  return indices.visit([range]<class I>(const I* index) HWY_ATTR {
    std::make_unsigned_t<I> greatest = 0;
    SPRAT_UNROLL
    for (std::int64_t i = range.begin; i < range.end; ++i)
      greatest = std::max(greatest, static_cast<std::make_unsigned_t<I>>(index[i]));
    return static_cast<std::uint64_t>(static_cast<I>(greatest));
  });
}

template <class K>
void expand_range(Indices offsets, Range range, K* key) {
  constexpr std::int64_t kShortRun = 16;
  offsets.visit([=](const auto* offset) HWY_ATTR {
    const std::int64_t first = offset[0];
    std::int64_t k =
        std::upper_bound(offset, offset + offsets.size(), first + range.begin) - offset - 1;
    for (std::int64_t p = range.begin; p < range.end; ++k) {
      const std::int64_t end = std::min(offset[k + 1] - first, range.end);
      // A run is written in steps of a fixed length, so a short one has no branch. The next ones
      // mend what that overshoots.
      if (end + kShortRun <= range.end) {
        do {
          std::fill_n(key + p, kShortRun, static_cast<K>(k));
        } while ((p += kShortRun) < end);
      } else {
        std::fill(key + p, key + end, static_cast<K>(k));
      }
      p = end;
    }
  });
}

bool same_range(Indices a, Indices b, Range range) {
  return a.visit([=](const auto* x) HWY_ATTR {
    return b.visit([=](const auto* y) HWY_ATTR {
      decltype(*x ^ *y) differences = 0;
      for (std::int64_t i = range.begin; i < range.end; ++i) differences |= x[i] ^ y[i];
      return differences == 0;
    });
  });
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

IndexSummary summarize(Indices indices) {
  if (!indices) return {};
  const auto kernel = SPRAT_DISPATCH(summarize_range);
  const std::int64_t tasks = task_count(indices.size(), 2 * kLightGrain);
  if (tasks == 1) return kernel(indices, {0, indices.size()});

  std::vector<IndexSummary> parts(static_cast<std::size_t>(tasks));
  parallel_for(tasks, [&](std::int64_t task) {
    parts[static_cast<std::size_t>(task)] = kernel(indices, share_of(indices.size(), tasks, task));
  });
  IndexSummary all{indices[0], indices[0]};
  for (const IndexSummary& part : parts) {
    all = {std::min(all.least, part.least), std::max(all.greatest, part.greatest),
           all.falls + part.falls, all.repeats + part.repeats};
  }
  return all;
}

bool are_within(Indices indices, Range range, std::int64_t size) {
  return range.size() == 0 ||
         SPRAT_DISPATCH(greatest_unsigned)(indices, range) < static_cast<std::uint64_t>(size);
}

bool same_indices(Indices a, Indices b) {
  if (a.size() != b.size()) return false;
  const auto kernel = SPRAT_DISPATCH(same_range);
  std::atomic<bool> same = true;
  parallel_ranges(a.size(), 4 * kLightGrain, [&](Range range) {
    if (same && !kernel(a, b, range)) same = false;
  });
  return same;
}

void prefix_sums(std::int64_t* counts, std::int64_t size) {
  constexpr auto add = [](std::int64_t a, std::int64_t b) { return saturating_sum(a, b); };
  const std::int64_t tasks = task_count(size, 4 * kLightGrain);
  if (tasks <= 1) {
    std::inclusive_scan(counts, counts + size, counts, add);
    return;
  }
  std::vector<std::int64_t> totals(static_cast<std::size_t>(tasks));
  std::int64_t* const before = totals.data();
  parallel_for(tasks - 1, [=](std::int64_t task) {
    const Range range = share_of(size, tasks, task);
    before[task + 1] =
        std::accumulate(counts + range.begin, counts + range.end, std::int64_t{0}, add);
  });
  std::partial_sum(before, before + tasks, before, add);
  parallel_for(tasks, [=](std::int64_t task) {
    const Range range = share_of(size, tasks, task);
    std::inclusive_scan(counts + range.begin, counts + range.end, counts + range.begin, add,
                        before[task]);
  });
}

void keys_to_offsets(Indices keys, const Array& offsets) {
  visit_index_dtype(offsets.dtype(), [&]<class O>(std::type_identity<O>) {
    O* offset = offsets.mutable_data<O>();
    const std::int64_t count = keys.size();
    const std::int64_t last = count == 0 ? -1 : keys[count - 1];
    std::fill(offset + last + 1, offset + offsets.numel(), static_cast<O>(count));
    keys.visit([&](const auto* key) {
      parallel_ranges(count, kLightGrain, [=](Range range) {
        std::int64_t done = range.begin == 0 ? -1 : key[range.begin - 1];
        for (std::int64_t p = range.begin; p < range.end; ++p) {
          while (done < key[p]) offset[++done] = static_cast<O>(p);
        }
      });
    });
  });
}

void offsets_to_keys(Indices offsets, const Array& keys) {
  visit_index_dtype(keys.dtype(), [&]<class K>(std::type_identity<K>) {
    const auto kernel = SPRAT_DISPATCH(expand_range<K>);
    K* key = keys.mutable_data<K>();
    parallel_ranges(keys.numel(), kLightGrain, [=](Range range) { kernel(offsets, range, key); });
  });
}

Array count_below(Indices keys, Indices bounds, DType dtype) {
  Array counts = Array::empty({bounds.size()}, dtype);
  visit_index_dtype(dtype, [&]<class I>(std::type_identity<I>) {
    I* count = counts.mutable_data<I>();
    keys.visit([&](const auto* first) {
      const auto* last = first + keys.size();
      parallel_ranges(bounds.size(), kLightGrain / 8, [=](Range range) {
        const auto* key = std::lower_bound(first, last, bounds[range.begin]);
        for (std::int64_t i = range.begin; i < range.end; ++i) {
          while (key != last && *key < bounds[i]) ++key;
          count[i] = static_cast<I>(key - first);
        }
      });
    });
  });
  return counts;
}

}  // namespace sprat::kernels
#endif
