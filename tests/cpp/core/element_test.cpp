#include "core/element.hpp"

#include <cmath>
#include <limits>

#include "testing.hpp"

namespace sprat::testing {
namespace {

template <class Half>
Half from_bits(int bits) {
  return std::bit_cast<Half>(static_cast<std::uint16_t>(bits));
}

// Between each pair of neighbours, the midpoint goes to the even one and all else to the nearer.
template <class Half>
void expect_nearest_even(int largest_finite) {
  for (int bits = 0; bits < largest_finite; ++bits) {
    const double low = from_bits<Half>(bits);
    const double high = from_bits<Half>(bits + 1);
    const double middle = (low + high) / 2;
    ASSERT_EQ(Half{low}.bits, bits);
    ASSERT_EQ(Half{-low}.bits, bits | 0x8000);
    ASSERT_EQ(Half{middle}.bits, bits + bits % 2);
    ASSERT_EQ(Half{std::nextafter(middle, low)}.bits, bits);
    ASSERT_EQ(Half{std::nextafter(middle, high)}.bits, bits + 1);
  }
  EXPECT_EQ(Half{1e300}, std::numeric_limits<float>::infinity());
  EXPECT_TRUE(std::isnan(Half{std::bit_cast<float>(0x7fffffff)}));
  EXPECT_TRUE(std::isnan(Half{std::bit_cast<float>(0x7f800001)}));
}

TEST(Float16, RoundsOnceToNearestEven) { expect_nearest_even<Float16>(0x7bff); }

TEST(BFloat16, RoundsOnceToNearestEven) { expect_nearest_even<BFloat16>(0x7f7f); }

TEST(Float16, HasTheValuesOfTheStandard) {
  EXPECT_EQ(from_bits<Float16>(0x0001), 0x1p-24F);
  EXPECT_EQ(from_bits<Float16>(0x3c00), 1.0F);
  EXPECT_EQ(from_bits<Float16>(0xfbff), -65504.0F);
  EXPECT_EQ(Float16{65519.0F}.bits, 0x7bff);
  EXPECT_EQ(Float16{65520.0F}.bits, 0x7c00);
}

TEST(Convert, IsDefinedForEveryFloatOnItsWayToAnInteger) {
  EXPECT_EQ(convert<std::int32_t>(-2.9), -2);
  EXPECT_EQ(convert<std::int64_t>(1e300), std::numeric_limits<std::int64_t>::max());
  EXPECT_EQ(convert<std::int64_t>(-1e300), std::numeric_limits<std::int64_t>::min());
  EXPECT_EQ(convert<std::int64_t>(std::nan("")), 0);
  EXPECT_TRUE(convert<bool>(std::complex<float>{0, 1}));
}

TEST(Promote, WidensComplex32AsItsPartsWould) {
  EXPECT_EQ(promote(DType::complex32, DType::float16), DType::complex32);
  EXPECT_EQ(promote(DType::bfloat16, DType::complex32), DType::complex64);
  EXPECT_EQ(promote(DType::complex32, DType::float64), DType::complex128);
}

}  // namespace
}  // namespace sprat::testing
