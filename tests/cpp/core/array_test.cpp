#include <new>

#include "testing.hpp"

namespace sprat::testing {
namespace {

TEST(Dims, HoldsAnyNumberOfDimensions) {
  const Dims dims = Dims{1, 2, 3, 4, 5} + Dims{6, 7, 8};
  EXPECT_EQ(dims.size(), 8);
  EXPECT_EQ(dims.without(1).with(0, 9), (Dims{9, 3, 4, 5, 6, 7, 8}));
}

TEST(Array, BorrowsMemoryAndKeepsItsConstness) {
  std::vector<float> memory{1, 2, 3, 4, 5, 6};
  const Array array = Array::view(memory.data(), {2, 3});
  array.select(1, -1).mutable_data<float>()[0] = 9;
  EXPECT_EQ(memory[2], 9);
  EXPECT_EQ(array.at<float>({1, 0}), 4);
  EXPECT_THROW(Array::view(std::as_const(memory).data(), {6}).mutable_data(),
               std::invalid_argument);
}

TEST(Array, ViewsOutliveTheArrayThatTheyCameFrom) {
  const Array view = counting({3, 4}).narrow(1, 1, 2).transpose(0, 1);
  EXPECT_EQ(elements(view), (Numbers{1, 5, 9, 2, 6, 10}));
}

TEST(Array, ReshapesWithoutACopyWhereTheStridesAllow) {
  const Array gapped = counting({2, 3, 4}).narrow(2, 0, 2);
  EXPECT_EQ(gapped.reshape({3, 1, 2, 2}).strides().without(1), (Dims{8, 4, 1}));
  EXPECT_FALSE(gapped.try_reshape({2, 6}));
  EXPECT_EQ(elements(gapped.reshape({2, 6})), elements(gapped));
}

TEST(Array, RefusesBadAccess) {
  const Array array = counting({2, 3});
  EXPECT_EQ(thrown<DTypeError>([&] { array.data<float>(); }),
            "data: the array holds float64, not float32");
  EXPECT_THROW(array.at<double>({2, 0}), std::out_of_range);
  EXPECT_THROW(array.select(1, 3), std::out_of_range);
  EXPECT_THROW(array.narrow(1, 2, 2), std::out_of_range);
  EXPECT_THROW(array.size(2), std::out_of_range);
  EXPECT_THROW(array.expand({2, 1}), std::invalid_argument);
  EXPECT_THROW(array.reshape({4}), std::invalid_argument);
}

TEST(Array, RefusesShapesThatCannotFit) {
  EXPECT_THROW(Array::empty({-1}, DType::int8), std::invalid_argument);
  EXPECT_THROW(Array::empty({1LL << 32, 1LL << 32}, DType::int8), std::bad_alloc);
  EXPECT_EQ(Array::empty({1LL << 40, 1LL << 40, 0}, DType::int8).numel(), 0);
}

TEST(Array, IsAlignedAtEverySize) {
  for (std::int64_t size = 1; size < 50'000'000; size *= 7) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(Array::empty({size}, DType::int8).data()) % 64, 0U);
  }
}

}  // namespace
}  // namespace sprat::testing
