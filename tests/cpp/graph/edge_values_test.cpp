#include <cmath>
#include <numeric>

#include "testing.hpp"

namespace sprat::testing {
namespace {

TEST(EdgeValue, ReducesAFormulaOfBothEndsAndOfTheEdge) {
  const Edges edges{Array::of({0, 1, 0}), Array::of({1, 0, 1}), 2, 3};
  const EdgeValue value = at_source(counting({2, 2}), edges) * at_edge(counting({3}), edges) -
                          at_target(counting({3, 2}), edges);
  EXPECT_EQ(elements(compute(value)), (Numbers{-2, -3, 2, 2, -2, -1}));
  EXPECT_EQ(elements(sum_features(value)), (Numbers{-5, 4, -3}));
  EXPECT_EQ(elements(aggregate(value, edges)), (Numbers{2, 2, -4, -4, 0, 0}));
  EXPECT_EQ(elements(aggregate(value, edges, {.reduce = Reduce::mean})),
            (Numbers{2, 2, -2, -2, 0, 0}));
  EXPECT_EQ(elements(aggregate(value, edges, {.reduce = Reduce::max})),
            (Numbers{2, 2, -2, -1, 0, 0}));
  EXPECT_EQ(elements(aggregate(value, edges, {.reduce = Reduce::min})),
            (Numbers{2, 2, -2, -3, 0, 0}));
  EXPECT_EQ(elements(aggregate(value, edges, {.reduce = Reduce::prod})),
            (Numbers{2, 2, 4, 3, 1, 1}));
}

TEST(EdgeValue, HasEachFunction) {
  const Edges edges{Array::of({0, 1}), Array::of({0, 0})};
  const EdgeValue x = at_source(Array::of({0.5, 2.0}), edges);
  const auto first = [](const EdgeValue& value) { return elements(compute(value))[0]; };
  EXPECT_NEAR(first(exp(x) + log(x)), std::exp(0.5) + std::log(0.5), 1e-15);
  EXPECT_NEAR(first(sigmoid(x) / unary(Unary::tanh, x)), 1 / (1 + std::exp(-0.5)) / std::tanh(0.5),
              1e-15);
  EXPECT_EQ(elements(compute(where(x < 1, maximum(x, 0.75), minimum(x, 1.5)))),
            (Numbers{0.75, 1.5}));
}

// Whole numbers, so that every order of a sum gives the same result.
TEST(EdgeValue, MatchesALoopAtAnyWidthAndDtypeInAGroupOfManyPieces) {
  std::mt19937_64 engine{1};
  const std::int64_t count = 2500;
  const Array source = random_integers(engine, {count}, 0, 9);
  const Array target = random_integers(engine, {count}, 1, 2);
  const Edges edges{source, target, 10, 4};
  const std::vector<std::int64_t> from = elements<std::int64_t>(source);
  const std::vector<std::int64_t> to = elements<std::int64_t>(target);
  const ShuffledTasks shuffled{5};
  for (const DType dtype : {DType::float32, DType::float64, DType::float16, DType::bfloat16}) {
    for (const std::int64_t width : {1, 7, 16, 130}) {
      const Array x = random_integers(engine, {10, width}, -3, 3, dtype);
      const Array y = random_integers(engine, {4, width}, -3, 3, dtype);
      const Numbers of_x = elements(x);
      const Numbers of_y = elements(y);
      Array sums = Array::zeros({4, width}, DType::float64);
      auto* sum = sums.mutable_data<double>();
      for (std::int64_t e = 0; e < count; ++e) {
        const auto edge = static_cast<std::size_t>(e);
        const double* sent = of_x.data() + from[edge] * width;
        const double* own = of_y.data() + to[edge] * width;
        for (std::int64_t f = 0; f < width; ++f)
          sum[to[edge] * width + f] += std::max(sent[f], own[f]);
      }
      EXPECT_EQ(elements(aggregate(maximum(at_source(x, edges), at_target(y, edges)), edges)),
                elements(sums.astype(dtype)));
    }
  }
}

// The rows fill their allocation, so AddressSanitizer sees a read of the padding after the last.
TEST(EdgeValue, ReadsNothingPastItsRowsInEitherOrder) {
  const std::int64_t nodes = 100;
  std::vector<std::int64_t> each(nodes);
  std::iota(each.begin(), each.end(), 0);
  const Array all = Array::view(each.data(), {nodes});
  const Edges edges{all, all, nodes, nodes};
  for (const std::int64_t width : {3, 13, 33, 100, 131}) {
    std::vector<float> numbers(static_cast<std::size_t>(nodes * width));
    std::iota(numbers.begin(), numbers.end(), 0.0F);
    const float* last_row = &numbers.back() + 1 - width;
    for (const Array& x :
         {Array::view(numbers.data(), {nodes, width}),
          Array::view(last_row, DType::float32, {nodes, width}, {-width, 1}, false),
          Array::view(last_row, DType::float32, {nodes, width}, {0, 1}, false)}) {
      const EdgeValue value = maximum(at_source(x, edges), at_edge(x, edges));
      EXPECT_EQ(elements(compute(value)), elements(x));
      EXPECT_EQ(elements(aggregate(value, edges, {.reduce = Reduce::max})), elements(x));
    }
  }
}

TEST(EdgeValue, RefusesOperandsThatDoNotAgree) {
  const Edges edges{Array::of({0, 1}), Array::of({1, 1})};
  const Edges others{Array::of({0, 1}), Array::of({0, 0})};
  const EdgeValue x = at_source(counting({2, 4}), edges);
  EXPECT_THROW(at_source(counting({1, 4}), edges), std::out_of_range);
  EXPECT_THROW(at_source(Array::of({1, 2}), edges), DTypeError);
  EXPECT_THROW(at_edge(counting({3}), edges), std::invalid_argument);
  EXPECT_THROW(x + at_target(counting({2, 3}), edges), std::invalid_argument);
  EXPECT_THROW(x + at_target(counting({2, 4}).astype(DType::float32), edges), DTypeError);
  EXPECT_THROW(x + at_target(counting({2, 4}), others), std::invalid_argument);
  EXPECT_THROW(aggregate(x, others), std::invalid_argument);
  EXPECT_THROW(aggregate(x, edges, {.reduce = Reduce::var}), std::invalid_argument);
  EXPECT_THROW(aggregate(x, edges, {.size = 1}), std::out_of_range);
  EXPECT_THROW(aggregate(at_target(counting({2}), edges), edges, {.size = 3}),
               std::invalid_argument);
  EXPECT_THROW(sum_features(x, 3), std::invalid_argument);
  EXPECT_THROW(compute(unary(Unary::isnan, x)), DTypeError);
  EXPECT_THROW(compute(2.0), std::invalid_argument);
  EdgeValue deep = x;
  EXPECT_THROW(for (int i = 0; i < 2000; ++i) deep = deep + 1, std::invalid_argument);
}

}  // namespace
}  // namespace sprat::testing
