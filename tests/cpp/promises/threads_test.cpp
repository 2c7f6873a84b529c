#include <future>
#include <latch>

#include "core/thresholds.hpp"
#include "promises/calls.hpp"

namespace sprat::testing {
namespace {

// Runs tasks on three new threads, however many are planned for.
class PlainThreads : public Executor {
 public:
  explicit PlainThreads(int planned) {
    set_num_threads(planned);
    set_executor(this);
  }
  ~PlainThreads() override {
    set_executor(nullptr);
    set_num_threads(threads_before_);
  }

  // Neighbouring tasks go to different threads, however late one of those starts.
  void run(std::int64_t count, const std::function<void(std::int64_t)>& task) override {
    const auto share = [&](std::int64_t first) {
      for (std::int64_t i = first; i < count; i += 3) task(i);
    };
    const auto second = std::async(std::launch::async, share, 1);
    const auto third = std::async(std::launch::async, share, 2);
    share(0);
    second.wait();
    third.wait();
  }

 private:
  int threads_before_ = get_num_threads();
};

// While it lives, most thresholds are moved. Not all are, since one's far side may hide another's.
class MovedThresholds {
 public:
  explicit MovedThresholds(std::uint64_t seed) {
    std::mt19937_64 engine{seed};
    for (std::size_t row = 0; row < kThresholds.size(); ++row)
      move_threshold(row, engine() % 4 > 0);
  }
  ~MovedThresholds() {
    for (std::size_t row = 0; row < kThresholds.size(); ++row) move_threshold(row, false);
  }
};

Numbers numbers_of(const Result& result) {
  const auto* sparse = std::get_if<SparseTensor>(&result);
  return elements(sparse != nullptr ? sparse->to_dense() : std::get<Array>(result));
}

class AnyCall : public ::testing::TestWithParam<NamedCall> {};

TEST_P(AnyCall, GivesTheSameBitsOnOneThreadAndToCallersThatShareOperandsAndAPool) {
  constexpr std::int64_t kNodes = 4400;
  constexpr std::int64_t kEdges = 60'000;
  std::string expected;
  {
    const PlainThreads one{1};
    expected = bits_of(GetParam().run(Operands{kNodes, kEdges}, {}));
  }
  const Operands shared{kNodes, kEdges};
  const PlainThreads many{12};
  std::latch start{2};
  const auto call = [&] {
    start.arrive_and_wait();
    EXPECT_TRUE(bits_of(GetParam().run(shared, {})) == expected);
  };
  auto other = std::async(std::launch::async, call);
  call();
  other.get();
}

TEST_P(AnyCall, AgreesToRoundingOnThePathsOfLargeInputs) {
  const Result usual = GetParam().run(Operands{28, 150}, {});
  const Numbers expected = numbers_of(usual);
  const bool is_half = std::visit([](const auto& x) { return size_of(x.dtype()) == 2; }, usual);
  const auto agree = [error = is_half ? 1e-2 : 1e-5](double a, double b) {
    return std::abs(a - b) <= error * std::abs(b);
  };
  for (const std::uint64_t seed : {1U, 2U}) {
    const auto run_moved = [&](int threads) {
      const Operands operands{28, 150};
      const PlainThreads pool{threads};
      const MovedThresholds moved{seed};
      return GetParam().run(operands, {});
    };
    const Result result = run_moved(5);
    EXPECT_TRUE(std::ranges::equal(numbers_of(result), expected, agree)) << "seed " << seed;
    EXPECT_TRUE(bits_of(result) == bits_of(run_moved(1))) << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Threads, AnyCall, ::testing::ValuesIn(all_calls()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace sprat::testing
