#include "dense/overlap.hpp"
#include "testing.hpp"

namespace sprat::testing {
namespace {

TEST(Copy, WalksAnyStridesInShares) {
  const ShuffledTasks executor{8};
  const Array source = counting({70, 50, 41}).transpose(0, 2).narrow(1, 1, 49);
  const Array copy = source.copy(DType::int32);
  EXPECT_GT(executor.tasks_run(), 1);
  const auto* next = copy.data<std::int32_t>();
  for (int i = 0; i < 41; ++i) {
    for (int j = 1; j < 50; ++j) {
      for (int k = 0; k < 70; ++k) ASSERT_EQ(*next++, (k * 50 + j) * 41 + i);
    }
  }
}

TEST(Assign, BroadcastsAndCopesWithOverlap) {
  const Array array = counting({2, 2});
  array.assign(array.transpose(0, 1));
  EXPECT_EQ(elements(array), (Numbers{0, 2, 1, 3}));
  array.assign(Array::of({7, 8}));
  EXPECT_EQ(elements(array), (Numbers{7, 8, 7, 8}));
  EXPECT_THROW(array.expand({2, 2, 2}).assign(array), std::invalid_argument);
}

TEST(Overlap, IsFoundWithinAnArrayAndBetweenTwo) {
  const Array array = counting({4, 4});
  const auto strided = [&](const Dims& strides) {
    return Array::view(array.data(), DType::float64, {3, 3}, strides, true);
  };
  EXPECT_FALSE(may_overlap_itself(strided({1, 3})));
  EXPECT_TRUE(may_overlap_itself(strided({2, 1})));
  EXPECT_TRUE(may_overlap_itself(strided({0, 1})));
  EXPECT_FALSE(may_overlap(array.narrow(0, 0, 2), array.narrow(0, 2, 2)));
  EXPECT_TRUE(may_overlap(array.narrow(0, 0, 3), array.narrow(0, 2, 2)));
}

}  // namespace
}  // namespace sprat::testing
