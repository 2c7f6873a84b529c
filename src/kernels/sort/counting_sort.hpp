// A stable, parallel counting sort.
//
// Method. Each stretch of the entries counts its digits, a prefix sum tells each stretch where its
// entries with each digit go, and each then places its own. On a large input those writes would
// miss the cache, unless digits stay near those before them, as a mesh's do. So the entries are
// first dealt into buckets by their upper bits, in the result itself. Each bucket is then copied
// aside and sorted back by one thread, within its own cache, unless it is crowded.
//
// Workspace: histograms that together are no larger than the entries, or than one of them, and
// with buckets, two bytes for each entry, and the largest bucket for each thread or for all.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/thresholds.hpp"
#include "kernels/index/locality.hpp"
#include "platform/compiler.hpp"
#include "sprat/runtime.hpp"

namespace sprat::kernels {

/// Where sorted items go, if that is one array. Any type with these members will do.
template <class T>
struct Into {
  T get(std::int64_t position) const { return items[position]; }
  void put(std::int64_t position, T item) const { items[position] = item; }
  SPRAT_INLINE void prefetch(std::int64_t position) const { prefetch_to_write(items + position); }

  T* items;
};
template <class T>
Into(T*) -> Into<T>;

template <class I, class Tag>
struct Tagged {
  Tag tag;
  I key;
};

/// Where those go, as two arrays.
template <class I, class Tag>
struct IntoBoth {
  Tagged<I, Tag> get(std::int64_t position) const {
    return {tags.get(position), keys.get(position)};
  }
  void put(std::int64_t position, Tagged<I, Tag> item) const {
    tags.put(position, item.tag);
    keys.put(position, item.key);
  }
  SPRAT_INLINE void prefetch(std::int64_t position) const {
    tags.prefetch(position);
    keys.prefetch(position);
  }
  IntoBoth from(std::int64_t first) const { return {{tags.items + first}, {keys.items + first}}; }

  Into<Tag> tags;
  Into<I> keys;
};

/// Puts the items of `range` at their digits' `positions`, and advances those. Several are taken at
/// a time, which keeps their loads from waiting behind the items' stores. `foresee(i, position)`
/// may prefetch. It takes values, which no store can alias.
template <class I, class Digit, class Item, class Sink, class Foresee>
void place(Range range, Digit digit, Item item, Sink sink, I* positions, Foresee foresee) {
  constexpr std::int64_t kTogether = 8;
  std::int64_t i = range.begin;
  for (; i + kTogether <= range.end; i += kTogether) {
    I taken[kTogether];
    SPRAT_UNROLL
    for (std::int64_t k = 0; k < kTogether; ++k) taken[k] = positions[digit(i + k)]++;
    SPRAT_UNROLL
    for (std::int64_t k = 0; k < kTogether; ++k) {
      foresee(i + k, taken[k]);
      sink.put(taken[k], item(i + k));
    }
  }
  for (; i < range.end; ++i) sink.put(positions[digit(i)]++, item(i));
}

template <class I, class Digit, class Item, class Sink>
void place(Range range, Digit digit, Item item, Sink sink, I* positions) {
  place(range, digit, item, sink, positions, [](std::int64_t, std::int64_t) {});
}

/// `distribute`, on this thread, with no workspace. It leaves each digit's end in `ends`.
template <class I, class Digit, class Item, class Sink>
void distribute_alone(std::int64_t entries, std::int64_t digits, Digit digit, Item item, Sink sink,
                      I* ends, I first = 0) {
  std::fill_n(ends, digits, 0);
  for (std::int64_t i = 0; i < entries; ++i) ++ends[digit(i)];
  std::exclusive_scan(ends, ends + digits, ends, first);
  place({0, entries}, digit, item, sink, ends);
}

/// Whether the lines that a sort writes to would not stay in the cache.
template <class Digit>
bool is_scattered(std::int64_t entries, std::int64_t digits, const Digit& digit) {
  return exceeds(digits, "few_digits") && jumps_about(entries, digit);
}

/// `counting_sort`, in one step, into the positions from `next` on.
template <class I, class Digit, class Item, class Sink>
void distribute(std::int64_t entries, std::int64_t digits, Digit digit, Item item, Sink sink,
                I* starts, I next = 0) {
  constexpr std::int64_t kAhead = 32;
  const bool scattered = is_scattered(entries, digits, digit);
  const bool has_few_digits = !exceeds(digits, "few_digits");
  const bool is_far = reaches(entries, "far_sorted_entries");
  // With only an entry or two for each digit, threads would write into the same cache lines.
  const std::int64_t least =
      std::max(digits * (scattered ? 3 : 1), ceil_div(value_of("threaded_sort_entries"), 8));
  const bool is_shared = reaches(entries, "threaded_sort_entries");
  const std::int64_t stretches =
      is_shared ? std::clamp<std::int64_t>(entries / least, 1, get_num_threads()) : 1;
  const std::int64_t pitch = round_up(digits, kCacheLine);
  const Scratch<I> histograms{stretches * pitch};
  I* const all = histograms.data();

  parallel_for(stretches, [=](std::int64_t s) {
    I* counts = all + s * pitch;
    std::fill_n(counts, digits, 0);
    const Range range = share_of(entries, stretches, s);
    for (std::int64_t i = range.begin; i < range.end; ++i) ++counts[digit(i)];
  });
  // Each pass runs along a histogram, so that it is vectorised however many there are.
  std::copy_n(all, digits, starts);
  for (std::int64_t s = 1; s < stretches; ++s) {
    for (std::int64_t d = 0; d < digits; ++d) {
      const I before = starts[d];
      starts[d] = before + std::exchange(all[s * pitch + d], before);
    }
  }
  for (std::int64_t d = 0; d < digits; ++d) next += std::exchange(starts[d], next);
  parallel_for(stretches, [=](std::int64_t s) {
    I* positions = all + s * pitch;
    for (std::int64_t d = 0; d < digits; ++d)
      positions[d] = starts[d] + (s == 0 ? 0 : positions[d]);
    const Range range = share_of(entries, stretches, s);
    const std::int64_t last = std::int64_t{next} - 1;
    if (is_far && scattered) {
      place(range, digit, item, sink, positions, [=](std::int64_t i, std::int64_t) SPRAT_INLINE {
        sink.prefetch(positions[digit(std::min(i + kAhead, range.end - 1))]);
      });
    } else if (is_far && has_few_digits) {
      // Each digit is then a stream of writes, and the processor follows only a few by itself.
      place(range, digit, item, sink, positions,
            [=](std::int64_t, std::int64_t position)
                SPRAT_INLINE { sink.prefetch(std::min(position + kAhead, last)); });
    } else {
      place(range, digit, item, sink, positions);
    }
  });
}

/// A sink for items that come with the lower bits of their digits.
template <class Sink>
struct WithRests {
  template <class Item>
  void put(std::int64_t position, Tagged<std::uint16_t, Item> item) const {
    sink.put(position, item.tag);
    rests.put(position, item.key);
  }
  SPRAT_INLINE void prefetch(std::int64_t position) const {
    sink.prefetch(position);
    rests.prefetch(position);
  }

  Sink sink;
  Into<std::uint16_t> rests;
};

/// Puts each `item(i)` in `sink`, sorted by `digit(i)`, and the start of each digit in `starts`.
template <class I, class Digit, class Item, class Sink>
void counting_sort(std::int64_t entries, std::int64_t digits, Digit digit, Item item, Sink sink,
                   I* starts) {
  constexpr int kBucketBits = 8;
  const bool buckets_pay =
      exceeds(entries, "few_entries") &&
      (exceeds(saturating_product(digits, get_num_threads()), "cached_digits") ||
       exceeds(entries, "cached_entries")) &&
      is_scattered(entries, digits, digit);
  if (!buckets_pay) {
    distribute(entries, digits, digit, item, sink, starts);
    return;
  }

  using Moved = decltype(item(0));
  const int shift = std::clamp(bit_width(digits - 1) - kBucketBits, 1, 16);
  const std::int64_t span = std::int64_t{1} << shift;
  const std::int64_t buckets = ceil_div(digits, span);
  const Scratch<I> bounds{buckets + 1};
  const Scratch<std::uint16_t> rests{entries};
  bounds[buckets] = static_cast<I>(entries);
  distribute(
      entries, buckets, [=](std::int64_t i) { return std::int64_t{digit(i)} >> shift; },
      [=](std::int64_t i) {
        return Tagged<std::uint16_t, Moved>{item(i),
                                            static_cast<std::uint16_t>(digit(i) & (span - 1))};
      },
      WithRests<Sink>{sink, {rests.data()}}, bounds.data());

  const auto is_crowded = [share = entries / 2 / get_num_threads()](Range bucket) {
    return bucket.size() > share && exceeds(bucket.size(), "crowded_bucket");
  };
  const auto digits_in = [=](std::int64_t bucket) {
    return std::min(span, digits - bucket * span);
  };
  const auto set_aside = [sink](Range from, Moved* to) {
    for (std::int64_t p = from.begin; p < from.end; ++p) to[p - from.begin] = sink.get(p);
  };
  std::int64_t room = 0;
  for (std::int64_t bucket = 0; bucket < buckets; ++bucket) {
    const Range range{bounds[bucket], bounds[bucket + 1]};
    if (!is_crowded(range)) {
      room = std::max(room, range.size());
      continue;
    }
    const Scratch<Moved> spare{range.size()};
    parallel_ranges(range.size(), kLightGrain, [&](Range part) {
      set_aside({range.begin + part.begin, range.begin + part.end}, spare.data() + part.begin);
    });
    distribute(
        range.size(), digits_in(bucket),
        [rest = rests.data() + range.begin](std::int64_t i) { return rest[i]; },
        [from = spare.data()](std::int64_t i) { return from[i]; }, sink, starts + bucket * span,
        bounds[bucket]);
  }

  const std::int64_t workers = worker_count(buckets);
  const Scratch<Moved> spares{workers * room};
  parallel_workers(workers, buckets, [&](std::int64_t worker, std::int64_t bucket) {
    const Range range{bounds[bucket], bounds[bucket + 1]};
    if (is_crowded(range)) return;
    Moved* const from = spares.data() + worker * room;
    set_aside(range, from);
    const std::uint16_t* rest = rests.data() + range.begin;
    I* ends = starts + bucket * span;
    const std::int64_t own = digits_in(bucket);
    distribute_alone(
        range.size(), own, [rest](std::int64_t p) { return rest[p]; },
        [from](std::int64_t p) { return from[p]; }, sink, ends, bounds[bucket]);
    std::shift_right(ends, ends + own, 1);
    ends[0] = bounds[bucket];
  });
}

}  // namespace sprat::kernels
