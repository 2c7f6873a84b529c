#include <latch>
#include <thread>

#include "promises/calls.hpp"

namespace sprat::testing {
namespace {

// Runs tasks on plain threads, whose every step ThreadSanitizer can follow. OpenMP's it cannot.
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
    const std::jthread second{share, 1};
    const std::jthread third{share, 2};
    share(0);
  }

 private:
  int threads_before_ = get_num_threads();
};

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
  const std::jthread other{call};
  call();
}

INSTANTIATE_TEST_SUITE_P(Threads, AnyCall, ::testing::ValuesIn(all_calls()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace sprat::testing
