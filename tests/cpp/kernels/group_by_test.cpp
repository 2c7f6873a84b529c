#include "kernels/sort/group_by.hpp"

#include <array>

#include "testing.hpp"

namespace sprat::testing {
namespace {

using Integers = std::vector<std::int64_t>;

template <class KeyOf>
Integers stable_order(std::int64_t entries, const KeyOf& key_of) {
  Integers order(static_cast<std::size_t>(entries));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t i) { return std::pair{key_of(i), i}; });
  return order;
}

TEST(GroupBy, EqualsAStableSortForFewKeysAndForMany) {
  std::mt19937_64 engine{0};
  const ShuffledTasks executor{3};
  for (const std::int64_t size : {1, 7, 1025, 20'000, 300'001}) {
    const Array array = random_integers(engine, {60'000}, 0, size - 1, DType::int32);
    const kernels::Indices keys = array;
    const kernels::Grouped grouped = kernels::group_by(keys, size, false);

    Integers offsets(static_cast<std::size_t>(size) + 1);
    for (std::int64_t i = 0; i < keys.size(); ++i) ++offsets[static_cast<std::size_t>(keys[i]) + 1];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    EXPECT_EQ(elements<std::int64_t>(grouped.offsets), offsets);
    EXPECT_EQ(elements<std::int64_t>(grouped.order.value_or(Array{})),
              stable_order(keys.size(), [&](std::int64_t i) { return keys[i]; }));
  }
}

TEST(GroupByCompact, SortsKeysWhoseProductWouldOverflow) {
  std::mt19937_64 engine{1};
  const ShuffledTasks executor{3};
  constexpr std::int64_t kEntries = 40'000;
  constexpr std::int64_t kSize = std::int64_t{1} << 62;
  const Array major = random_integers(engine, {kEntries}, 0, 3);
  const Array minor = random_integers(engine, {kEntries}, 0, kSize - 1);
  minor.narrow(0, 0, 1000).assign(minor.narrow(0, 1000, 1000));
  const std::array keys{kernels::Key{major, kSize}, kernels::Key{minor, kSize}};
  const auto key_of = [&](std::int64_t i) {
    return std::pair{keys[0].values[i], keys[1].values[i]};
  };

  const kernels::Grouped grouped = kernels::group_by_compact(keys, kEntries);
  const Integers order = stable_order(kEntries, key_of);
  Integers offsets{0};
  for (std::size_t p = 1; p <= order.size(); ++p) {
    if (p == order.size() || key_of(order[p]) != key_of(order[p - 1])) {
      offsets.push_back(static_cast<std::int64_t>(p));
    }
  }
  EXPECT_LT(std::ssize(offsets), kEntries);
  EXPECT_EQ(elements<std::int64_t>(grouped.order.value_or(Array{})), order);
  EXPECT_EQ(elements<std::int64_t>(grouped.offsets), offsets);
}

}  // namespace
}  // namespace sprat::testing
