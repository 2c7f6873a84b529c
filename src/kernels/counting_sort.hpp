// A stable, parallel counting sort.
//
// Method. Each stretch of the entries counts its digits, a prefix sum tells each stretch where its
// entries with each digit go, and each then places its own. On a large input those writes
// would miss the cache. So the entries are first dealt into buckets by their upper bits, and each
// bucket is then sorted by one thread, within its own cache.
//
// Workspace: histograms that together are no larger than the entries, or than one of them, and
// with buckets, an item and an index for each entry.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "sprat/runtime.hpp"

namespace sprat::kernels {

/// The line that each digit is writing to stays in the cache, up to this many digits.
inline constexpr std::int64_t kFewDigits = 1024;

/// `counting_sort`, in one step.
template <class I, class Digit, class Item, class Placed>
void distribute(std::int64_t entries, std::int64_t digits, Digit digit, Item item, Placed* order,
                I* starts) {
  constexpr std::int64_t kAhead = 32;
  const std::int64_t stretches =
      std::clamp<std::int64_t>(entries / std::max(digits, kLightGrain), 1, get_num_threads());
  const std::int64_t pitch = round_up(digits, kCacheLine);
  const Scratch<I> histograms{stretches * pitch};
  I* const all = histograms.data();

  parallel_for(stretches, [=](std::int64_t s) {
    I* counts = all + s * pitch;
    std::fill_n(counts, digits, 0);
    const Range range = share_of(entries, stretches, s);
    for (std::int64_t i = range.begin; i < range.end; ++i) ++counts[digit(i)];
  });
  I next = 0;
  for (std::int64_t d = 0; d < digits; ++d) {
    starts[d] = next;
    for (std::int64_t s = 0; s < stretches; ++s) next += std::exchange(all[s * pitch + d], next);
  }
  parallel_for(stretches, [=](std::int64_t s) {
    I* positions = all + s * pitch;
    const Range range = share_of(entries, stretches, s);
    std::int64_t i = range.begin;
    for (; digits > kFewDigits && i + kAhead < range.end; ++i) {
      __builtin_prefetch(order + positions[digit(i + kAhead)], 1);
      order[positions[digit(i)]++] = item(i);
    }
    for (; i < range.end; ++i) order[positions[digit(i)]++] = item(i);
  });
}

/// Writes each `item(i)` to `order`, sorted by `digit(i)`, and the start of each digit to `starts`.
template <class I, class Digit, class Item, class Placed>
void counting_sort(std::int64_t entries, std::int64_t digits, Digit digit, Item item, Placed* order,
                   I* starts) {
  constexpr int kBucketBits = 8;
  const bool fits_cache = digits <= (1 << 18) / get_num_threads() && entries <= 1 << 22;
  if (digits <= kFewDigits || fits_cache || entries <= kLightGrain) {
    distribute(entries, digits, digit, item, order, starts);
    return;
  }

  struct Dealt {
    Placed item;
    std::uint32_t rest;  // the digit's lower bits
  };
  const int shift = std::min(bit_width(digits - 1) - kBucketBits, 31);
  const std::int64_t span = std::int64_t{1} << shift;
  const std::int64_t buckets = ceil_div(digits, span);
  const Scratch<I> bounds{buckets + 1};
  const Scratch<Dealt> scratch{entries};
  Dealt* const dealt = scratch.data();
  bounds[buckets] = static_cast<I>(entries);
  distribute(
      entries, buckets, [=](std::int64_t i) { return std::int64_t{digit(i)} >> shift; },
      [=](std::int64_t i) {
        return Dealt{item(i), static_cast<std::uint32_t>(digit(i) & (span - 1))};
      },
      dealt, bounds.data());

  // Filled from the back, each digit's end turns into its start.
  parallel_for(buckets, [&](std::int64_t bucket) {
    const Range range{bounds[bucket], bounds[bucket + 1]};
    const Dealt* from = dealt;
    Placed* to = order;
    I* ends = starts + bucket * span;
    const std::int64_t own = std::min(span, digits - bucket * span);
    std::fill_n(ends, own, 0);
    for (std::int64_t p = range.begin; p < range.end; ++p) ++ends[from[p].rest];
    I end = bounds[bucket];
    for (std::int64_t d = 0; d < own; ++d) ends[d] = end += ends[d];
    for (std::int64_t p = range.end; p-- > range.begin;) to[--ends[from[p].rest]] = from[p].item;
  });
}

}  // namespace sprat::kernels
