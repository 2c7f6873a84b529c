// A key with few enough values takes one counting sort. Larger and compound keys take one for each
// digit, least significant first, leaving out whatever part the entries are already sorted by.
#include "kernels/sort/group_by.hpp"

#include <algorithm>

#include "core/element.hpp"
#include "core/parallel.hpp"
#include "core/thresholds.hpp"
#include "kernels/index/move_rows.hpp"
#include "kernels/index/positions.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/sort/counting_sort.hpp"

namespace sprat::kernels {
namespace {

Array reordered(Indices values, const Array& order) {
  return values.visit([&]<class K>(const K* value) {
    Array result = Array::empty(order.shape(), dtype_of<K>);
    move_rows({.count = order.numel(),
               .row_bytes = sizeof(K),
               .from = {reinterpret_cast<const std::byte*>(value), 0, sizeof(K)},
               .from_rows = order,
               .to = {static_cast<std::byte*>(result.mutable_data()), 0, sizeof(K)}});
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
          Into{sorted.mutable_data<I>()}, Scratch<I>{digits}.data());
    });
  });
  return sorted;
}

void sort_by_key(const Key& key, std::optional<Array>& order) {
  const int bits = bit_width(key.size - 1);
  // A histogram is about as large as the entries, at most.
  const int fitting = std::max(bit_width(key.values.size()), 4);
  const std::int64_t most = exceeds(fitting, "digit_bits") ? value_of("digit_bits") : fitting;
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

bool table_pays(std::int64_t size, std::int64_t entries) noexcept {
  return !exceeds(size / 4 - entries, "table_allowance");
}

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
          [](std::int64_t i) { return static_cast<I>(i); }, Into{grouped.order->mutable_data<I>()},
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
