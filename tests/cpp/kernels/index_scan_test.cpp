#include "kernels/index/scan.hpp"

#include "testing.hpp"

namespace sprat::testing {
namespace {

TEST(Summarize, CountsEveryStepOfALongIndex) {
  std::mt19937_64 engine{0};
  const Array array = random_integers(engine, {200'001}, -1, 1);
  const std::vector<std::int64_t> index = elements<std::int64_t>(array);
  const auto steps = [&](auto compare) {
    return std::inner_product(index.begin() + 1, index.end(), index.begin(), 0, std::plus{},
                              compare);
  };
  for (const int threads : {1, 3}) {
    const ShuffledTasks executor{threads};
    for (const DType dtype : {DType::int32, DType::int64}) {
      const auto [least, greatest, falls, repeats] = kernels::summarize(array.astype(dtype));
      EXPECT_EQ(least, -1);
      EXPECT_EQ(greatest, 1);
      EXPECT_EQ(falls, steps(std::less{}));
      EXPECT_EQ(repeats, steps(std::equal_to{}));
    }
  }
}

}  // namespace
}  // namespace sprat::testing
