#include "kernels/sort/column_sorter.hpp"

#include "testing.hpp"

namespace sprat::testing {
namespace {

// Up to 16, 32 and 64 columns are ranked. More go through a bitmap, unless that is far larger.
TEST(ColumnSorter, SortsOnEachSideOfEverySize) {
  std::mt19937_64 engine{0};
  for (const std::int32_t columns : {100, 5000, 5'000'000}) {
    const kernels::ColumnSorter<std::int32_t> sorter{columns};
    sorter.start();
    for (const std::int32_t count : {0, 1, 16, 17, 32, 33, 64, 65, 100, 2}) {
      std::vector<std::int32_t> expected(static_cast<std::size_t>(count));
      std::ranges::generate(expected, [&, left = count]() mutable {
        return columns - 1 - --left * (columns / count);
      });
      std::shuffle(sorter.found(), std::ranges::copy(expected, sorter.found()).out, engine);
      std::vector<std::int32_t> sorted(expected.size());
      sorter.sort(count, sorted.data());
      EXPECT_EQ(sorted, expected) << count << " of " << columns;
    }
  }
}

}  // namespace
}  // namespace sprat::testing
