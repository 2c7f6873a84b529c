#include "core/parallel.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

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

TEST(ParallelFor, RunsEveryTaskOnceForSeveralCallersAtOnce) {
  const int before = get_num_threads();
  std::atomic<int> wrong = 0;
  for (const int threads : {5, 2}) {
    set_num_threads(threads);
    const auto call = [&wrong] {
      for (int round = 0; round < 300; ++round) {
        std::array<int, 40> runs{};
        parallel_for(40, [&](std::int64_t i) { ++runs[static_cast<std::size_t>(i)]; });
        wrong += std::ranges::count(runs, 1) == 40 ? 0 : 1;
        if (round % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds{3});
      }
    };
    std::thread other{call};
    call();
    other.join();
  }
  EXPECT_EQ(wrong, 0);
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
