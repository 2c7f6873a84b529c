#include <cmath>
#include <limits>

#include "testing.hpp"

namespace sprat::testing {
namespace {

TEST(Aggregate, ReducesAlongAnyDimension) {
  const Groups groups{Array::of({2, 0, 2})};
  EXPECT_EQ(elements(groups.counts()), (Numbers{1, 0, 2}));
  EXPECT_EQ(elements(aggregate(counting({3, 2}), groups)), (Numbers{2, 3, 0, 0, 4, 6}));
  EXPECT_EQ(elements(aggregate(counting({2, 3}), groups, {.reduce = Reduce::mean, .dim = -1})),
            (Numbers{1, 0, 1, 4, 0, 4}));
}

TEST(Aggregate, LetsTheFirstNanWin) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const Array src = Array::of({1.0, 9.0, nan, 3.0, nan}).expand({37, 5}).transpose(0, 1);
  const Array index = Array::of({1, 0, 1, 1, 1});
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    for (const Reduce reduce : {Reduce::max, Reduce::min}) {
      const auto [values, arg] = aggregate_with_arg(src.astype(dtype), index, {.reduce = reduce});
      EXPECT_EQ(elements(arg.select(0, 1)), Numbers(37, 2));
      for (const Array& result :
           {values, aggregate(src.astype(dtype), index, {.reduce = reduce})}) {
        EXPECT_EQ(elements(result.select(0, 0)), Numbers(37, 9));
        for (const double value : elements(result.select(0, 1))) EXPECT_TRUE(std::isnan(value));
      }
    }
  }
}

TEST(Aggregate, SumsComplex32InTheWideType) {
  const Array src = Array::full({3000}, std::complex{1.0, -1.0}, DType::complex32);
  const Array sum = aggregate(src, Array::zeros({3000}, DType::int32));
  EXPECT_EQ(elements<std::complex<float>>(sum)[0], (std::complex{3000.0F, -3000.0F}));
}

TEST(Aggregate, NamesABadIndexAndLeavesOutUntouched) {
  const Array out = Array::of({10.0, 20.0, 30.0});
  EXPECT_EQ(thrown<std::out_of_range>([&] {
              aggregate(counting({4}), Array::of({0, 1, 7, 2}), {.size = 3, .out = out});
            }),
            "aggregate: index[2] = 7 is out of range for size 3");
  EXPECT_EQ(elements(out), (Numbers{10, 20, 30}));
}

}  // namespace
}  // namespace sprat::testing
