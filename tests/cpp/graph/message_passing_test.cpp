#include <cmath>
#include <numbers>

#include "testing.hpp"

namespace sprat::testing {
namespace {

TEST(Propagate, WeighsEachHeadOfEachEdge) {
  const Edges edges{Array::of({0, 1, 0}), Array::of({1, 0, 1}), 2, 3};
  const Array x = counting({2, 2, 1});
  EXPECT_EQ(elements(propagate(x, edges, {.weight = counting({3, 2})})),
            (Numbers{4, 9, 0, 6, 0, 0}));
  EXPECT_EQ(elements(propagate_with_arg(x, edges, {.reduce = Reduce::max}).arg),
            (Numbers{1, 1, 0, 0, 3, 3}));
}

TEST(EdgeDot, CountsEveryColumnOnceAtAnyWidth) {
  const Edges edges{Array::of({0, 0}), Array::of({1, 0})};
  for (const DType dtype : {DType::float32, DType::float64, DType::int16}) {
    for (std::int64_t width = 0; width < 70; ++width) {
      const Array dots =
          edge_dot(Array::full({1, width}, 2, dtype), counting({2, width}).astype(dtype), edges);
      const auto w = static_cast<double>(width);
      EXPECT_EQ(elements(dots), (Numbers{w * (3 * w - 1), w * (w - 1)}));
    }
  }
}

TEST(GroupSoftmax, IsStableAndLeavesOutEntriesInNoSegment) {
  const Groups segments = Groups::from_indptr(Array::of({1, 3, 4}));
  const Array src = Array::of({5.0, 1e6, 1e6, -1e6, 5.0});
  EXPECT_EQ(elements(group_softmax(src, segments)), (Numbers{0, 0.5, 0.5, 1, 0}));
  EXPECT_DOUBLE_EQ(group_log_softmax(src, segments).at<double>({1}), -std::numbers::ln2);
  EXPECT_DOUBLE_EQ(aggregate(src, segments, {.reduce = Reduce::logsumexp}).at<double>({0}),
                   1e6 + std::numbers::ln2);
}

TEST(Variance, SurvivesALargeOffset) {
  const Array src = Array::of({1e7F + 1, 3.0F, 1e7F + 3, 1e7F + 5});
  const Array index = Array::of({0, 1, 0, 0});
  EXPECT_EQ(aggregate(src, index, {.reduce = Reduce::std}).at<float>({0}), 2);
  EXPECT_EQ(aggregate(src, index, {.reduce = Reduce::var, .correction = 0}).at<float>({1}), 0);
}

}  // namespace
}  // namespace sprat::testing
