// Fails each allocation of a call in turn. Its operands are small enough to come from the heap.
#include <cstdlib>
#include <new>

#include "platform/compiler.hpp"
#include "promises/calls.hpp"

namespace {

thread_local std::int64_t allocations_left = -1;  // negative for no limit

}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return allocations_left-- == 0 ? nullptr : std::malloc(bytes);
}
void* operator new(std::size_t bytes) {
  void* memory = operator new(bytes, std::nothrow);
  return memory != nullptr ? memory : throw std::bad_alloc{};
}
SPRAT_NOINLINE void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

namespace sprat::testing {
namespace {

// An `out` for this result, on its very pattern if it is sparse, with values of its own.
Result marked(const Result& result) {
  const auto like = [](const Array& x) { return Array::full(x.shape(), 77, x.dtype()); };
  if (const auto* array = std::get_if<Array>(&result)) return like(*array);
  const auto& a = std::get<SparseTensor>(result);
  return a.with_values(like(a.values()));
}

TEST(AFailedAllocation, ReachesTheLibrary) {
  allocations_left = 0;
  EXPECT_THROW(Array::empty({4}, DType::int8), std::bad_alloc);
}

class OutOfMemory : public ::testing::TestWithParam<NamedCall> {
 protected:
  OutOfMemory() { set_num_threads(1); }
  ~OutOfMemory() override { set_num_threads(threads_before_); }

  static void fail_each_allocation(const Operands& operands, const Result& expected) {
    Result receiver = marked(expected);
    const std::string before = bits_of(receiver);
    Out out{.sparse = std::get_if<SparseTensor>(&receiver)};
    if (out.sparse == nullptr) out.dense = std::get<Array>(receiver);
    for (int allowed = 0;; ++allowed) {
      try {
        allocations_left = allowed;
        const Result result = GetParam().run(operands, out);
        allocations_left = -1;
        EXPECT_TRUE(bits_of(result) == bits_of(expected));
        return;
      } catch (const std::bad_alloc&) {
        if (bits_of(receiver) == before) continue;
        ADD_FAILURE() << "out was written before allocation " << allowed;
        return;
      }
    }
  }

 private:
  int threads_before_ = get_num_threads();
};

TEST_P(OutOfMemory, ThrowsAndLeavesOutAsItWas) {
  constexpr std::int64_t kNodes = 1100;
  const Operands operands{kNodes, 500};
  const Result first = GetParam().run(Operands{kNodes, 500}, {});
  // The first round builds what the operands keep, and the second writes on their own patterns.
  fail_each_allocation(operands, first);
  fail_each_allocation(operands, GetParam().run(operands, {}));
  for (const auto& file : std::filesystem::directory_iterator{operands.folder})
    EXPECT_TRUE(file.path().has_extension()) << "a draft was left behind";
}

// A task that threw would end the process.
TEST_P(OutOfMemory, NeverEscapesATask) {
  struct Starver : Executor {
    void run(std::int64_t count, const std::function<void(std::int64_t)>& task) override {
      for (std::int64_t i = 0; i < count; ++i) {
        allocations_left = 0;
        EXPECT_NO_THROW(task(i));
        allocations_left = -1;
      }
    }
  } starver;
  const std::string expected = bits_of(GetParam().run(Operands{4400, 60'000}, {}));
  const Operands operands{4400, 60'000};  // which have kept nothing yet
  set_num_threads(12);
  set_executor(&starver);
  try {
    EXPECT_TRUE(bits_of(GetParam().run(operands, {})) == expected);
  } catch (const std::bad_alloc&) {
    SUCCEED() << "a task passed it on to the caller";
  }
  set_executor(nullptr);
}

INSTANTIATE_TEST_SUITE_P(AtAnyPoint, OutOfMemory, ::testing::ValuesIn(all_calls()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace sprat::testing
