// Method. One pass is a counting sort: each stretch of the entries counts its digits, a prefix sum
// tells each stretch where its entries with each digit go, and each then places its own. A key with
// few enough values is one digit. Larger and compound keys take several passes, least significant
// first, which leave out whatever part of the key the entries are already sorted by.
//
// Workspace: the histograms, which together are no larger than the entries or than one of them,
// and for several passes, a second order.
#include "kernels/group_by.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "kernels/index_scan.hpp"
#include "kernels/move.hpp"
#include "kernels/positions.hpp"
#include "sprat/runtime.hpp"

namespace sprat::kernels {
namespace {

constexpr int kDigitBits = 17;  // a histogram this large stays in the L2 cache

// Turns `counts[stretch][digit]` into the position of the first such entry, in place.
template <class I>
void scan_histograms(I* counts, std::int64_t stretches, std::int64_t digits, I* offsets) {
  const std::int64_t tasks = task_count(digits * stretches, 2 * kLightGrain);
  std::vector<I> totals(static_cast<std::size_t>(tasks));
  I* starts = totals.data();
  parallel_for(tasks - 1, [=](std::int64_t task) {
    const Range range = share_of(digits, tasks, task);
    for (const I* row = counts; row < counts + stretches * digits; row += digits) {
      starts[task + 1] += std::reduce(row + range.begin, row + range.end);
    }
  });
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  parallel_for(tasks, [=](std::int64_t task) {
    const Range range = share_of(digits, tasks, task);
    I next = starts[task];
    for (std::int64_t digit = range.begin; digit < range.end; ++digit) {
      if (offsets != nullptr) offsets[digit] = next;
      for (std::int64_t s = 0; s < stretches; ++s)
        next += std::exchange(counts[s * digits + digit], next);
    }
  });
}

// Writes `item(i)` to `order`, sorted by `digit(i)`, and the start of each digit to `offsets`.
template <class I, class Digit, class Item>
void counting_sort(std::int64_t entries, std::int64_t digits, Digit digit, Item item, I* order,
                   I* offsets) {
  const std::int64_t stretches =
      std::clamp<std::int64_t>(entries / std::max(digits, kLightGrain / 2), 1, get_num_threads());
  const Scratch<I> histograms{stretches * digits};
  parallel_for(stretches, [&](std::int64_t s) {
    I* counts = histograms.data() + s * digits;
    std::fill_n(counts, digits, 0);
    const Range range = share_of(entries, stretches, s);
    for (std::int64_t i = range.begin; i < range.end; ++i) ++counts[digit(i)];
  });
  scan_histograms(histograms.data(), stretches, digits, offsets);
  parallel_for(stretches, [&](std::int64_t s) {
    I* next = histograms.data() + s * digits;
    const Range range = share_of(entries, stretches, s);
    for (std::int64_t i = range.begin; i < range.end; ++i) order[next[digit(i)]++] = item(i);
  });
}

Array reordered(Indices values, const Array& order) {
  return values.visit([&]<class K>(const K* value) {
    const Array result = Array::empty(order.shape(), dtype_of<K>);
    take_rows({reinterpret_cast<const std::byte*>(value), 0, sizeof(K)}, order,
              {static_cast<std::byte*>(result.mutable_data()), 0, sizeof(K)}, sizeof(K));
    return result;
  });
}

// Re-sorts `order`, which is the identity if absent, by `bits` bits of the key from `shift` up.
Array sort_by_digit(Indices keys, int shift, int bits, const std::optional<Array>& order) {
  const std::optional<Array> moved = order ? std::optional{reordered(keys, *order)} : std::nullopt;
  const Array sorted = Array::empty({keys.size()}, index_dtype_for(keys.size()));
  const std::int64_t digits = std::int64_t{1} << bits;
  visit_index_dtype(sorted.dtype(), [&]<class I>(std::type_identity<I>) {
    const I* previous = order ? order->data<I>() : nullptr;
    (moved ? Indices{*moved} : keys).visit([&](const auto* key) {
      counting_sort<I>(
          keys.size(), digits,
          [=](std::int64_t i) { return (std::int64_t{key[i]} >> shift) & (digits - 1); },
          [=](std::int64_t i) { return previous != nullptr ? previous[i] : static_cast<I>(i); },
          sorted.mutable_data<I>(), nullptr);
    });
  });
  return sorted;
}

void sort_by_key(const Key& key, std::optional<Array>& order) {
  const auto bit_width = [](std::int64_t n) {
    return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n)));
  };
  const int bits = bit_width(key.size - 1);
  const int most = std::clamp(bit_width(key.values.size()), 4, kDigitBits);
  const std::int64_t passes = ceil_div(bits, most);
  for (std::int64_t pass = 0; pass < passes; ++pass) {
    const Range digit = share_of(bits, passes, pass);
    order = sort_by_digit(key.values, static_cast<int>(digit.begin), static_cast<int>(digit.size()),
                          order);
  }
}

// Negative, zero or positive, as entry `a`'s key is before, equal to or after entry `b`'s.
int compare(std::span<const Key> keys, std::int64_t a, std::int64_t b) {
  for (const Key& key : keys) {
    if (key.values[a] != key.values[b]) return key.values[a] < key.values[b] ? -1 : 1;
  }
  return 0;
}

bool in_order(std::span<const Key> keys, std::int64_t entries) {
  return entries < 2 ||
         !parallel_find(
             entries - 1, [keys](std::int64_t i) { return compare(keys, i, i + 1) > 0; });
}

}  // namespace

Grouped group_by(Indices keys, std::int64_t size, bool sorted) {
  const std::int64_t entries = keys.size();
  Grouped grouped{Array::empty({saturating_sum(size, 1)}, index_dtype_for(entries)), std::nullopt};
  if (sorted) {
    keys_to_offsets(keys, grouped.offsets);
    return grouped;
  }
  grouped.order = Array::empty({entries}, grouped.offsets.dtype());
  visit_index_dtype(grouped.offsets.dtype(), [&]<class I>(std::type_identity<I>) {
    I* offsets = grouped.offsets.mutable_data<I>();
    offsets[size] = static_cast<I>(entries);
    keys.visit([&](const auto* key) {
      counting_sort(
          entries, size, [key](std::int64_t i) { return key[i]; },
          [](std::int64_t i) { return static_cast<I>(i); }, grouped.order->mutable_data<I>(),
          offsets);
    });
  });
  return grouped;
}

Grouped group_by_compact(std::span<const Key> keys, std::int64_t entries) {
  std::size_t unsorted = 0;
  while (!in_order(keys.subspan(unsorted), entries)) ++unsorted;

  Grouped grouped;
  while (unsorted > 0) sort_by_key(keys[--unsorted], grouped.order);

  const Indices order = grouped.order;
  grouped.offsets = positions_where(entries + 1, [=](std::int64_t p) {
    return p == 0 || p == entries || compare(keys, order.map(p - 1), order.map(p)) != 0;
  });
  return grouped;
}

}  // namespace sprat::kernels
