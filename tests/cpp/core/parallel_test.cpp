#include "core/parallel.hpp"

#include "testing.hpp"

namespace sprat::testing {
namespace {

TEST(ParallelFor, RunsEveryTaskOnceOnAnyNumberOfThreads) {
  const int before = get_num_threads();
  for (const int threads : {1, 2, 3, 70}) {
    set_num_threads(threads);
    for (const std::int64_t count : {0, 1, 2, 5, 1000}) {
      std::vector<std::atomic<int>> runs(static_cast<std::size_t>(count));
      parallel_for(count, [&](std::int64_t i) { ++runs[static_cast<std::size_t>(i)]; });
      EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), count);
    }
  }
  set_num_threads(before);
}

TEST(ParallelFor, GivesTheHostsExecutorOnlyTheOutermostLoop) {
  const ShuffledTasks executor{4};
  int runs = 0;
  parallel_for(3, [&](std::int64_t) { parallel_for(5, [&](std::int64_t) { ++runs; }); });
  EXPECT_EQ(runs, 15);
  EXPECT_EQ(executor.tasks_run(), 3);
}

TEST(ParallelFind, FindsTheFirstMatchWhicheverTaskRunsFirst) {
  const ShuffledTasks executor{8};
  EXPECT_EQ(parallel_find(500'000, [](std::int64_t i) { return i % 70'001 == 70'000; }), 70'000);
  EXPECT_EQ(parallel_find(500'000, [](std::int64_t i) { return i < 0; }), std::nullopt);
}

}  // namespace
}  // namespace sprat::testing
