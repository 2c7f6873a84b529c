#include "testing.hpp"

namespace sprat::testing {
namespace {

TEST(Scatter, TakesAnArrayOrANumber) {
  const Array x = Array::of({1.0F, 2.0F, 3.0F});
  const Array index = Array::of({0, 2, 0});
  EXPECT_EQ(elements(scatter(x, 0, index, Array::of({10, 20, 30}))), (Numbers{30, 2, 20}));
  EXPECT_EQ(elements(scatter_reduce(x, 0, index, 9, Reduce::min, {.include_self = false})),
            (Numbers{9, 2, 9}));
  scatter_add(x, 0, index, 0.5, {.out = x});
  EXPECT_EQ(elements(x), (Numbers{2, 2, 3.5}));
}

TEST(Scatter, NamesABadIndexAndWritesNothing) {
  const Array x = Array::of({10, 20, 30});
  EXPECT_EQ(
      thrown<std::out_of_range>([&] { scatter_add(x, 0, Array::of({0, 1, 7, 2}), 1, {.out = x}); }),
      "scatter_add: index[2] = 7 is out of range for dimension 0 of size 3");
  EXPECT_EQ(elements(x), (Numbers{10, 20, 30}));
}

// Each shape is (outer, entries, inner), and reaches another path of the engines.
TEST(Scatter, EqualsASerialLoopInAnyTaskOrder) {
  std::mt19937_64 engine{0};
  const ShuffledTasks executor{8};
  for (const Dims& shape :
       {Dims{1, 70'000, 1}, Dims{2, 33'000, 3}, Dims{300, 50, 1}, Dims{3, 200, 37}}) {
    for (const std::int64_t slots : {7, 900}) {
      for (const std::int64_t varying : {std::int64_t{0}, shape[2]}) {
        const Dims distinct = varying > 0 ? shape : Dims{1, shape[1], 1};
        const Array index = random_integers(engine, distinct, 0, slots - 1).expand(shape);
        const Array src = random_integers(engine, shape, -9, 9, DType::float32);
        const Array x = random_integers(engine, shape.with(1, slots), -9, 9, DType::float32);

        Numbers sums = elements(x);
        Numbers lasts = sums;
        Numbers gathered;
        const Numbers before = sums;
        const Numbers values = elements(src);
        for (const std::int64_t slot : elements<std::int64_t>(index)) {
          const std::int64_t i = std::ssize(gathered);
          const auto at = static_cast<std::size_t>(
              (i / shape[2] / shape[1] * slots + slot) * shape[2] + i % shape[2]);
          sums[at] += lasts[at] = values[gathered.size()];
          gathered.push_back(before[at]);
        }
        EXPECT_EQ(elements(scatter_add(x, 1, index, src)), sums);
        EXPECT_EQ(elements(scatter(x, 1, index, src)), lasts);
        EXPECT_EQ(elements(gather(x, 1, index)), gathered);
      }
    }
  }
}

TEST(IndexSelect, TakesDenseAndSparseSlices) {
  const Array dense = counting({2, 3});
  const Array index = Array::of({1, 1, 0});
  EXPECT_EQ(elements(index_select(dense, 1, index)), (Numbers{1, 1, 0, 4, 4, 3}));
  for (const int dim : {0, 1}) {
    EXPECT_EQ(elements(index_select(sparse(dense), dim, index).to_dense()),
              elements(index_select(dense, dim, index)));
  }
}

}  // namespace
}  // namespace sprat::testing
