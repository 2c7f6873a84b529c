#include "sprat/dtype.hpp"

#include <algorithm>
#include <array>

namespace sprat {
namespace {

struct Facts {
  std::string_view name;
  std::int64_t size;
};

constexpr auto kFacts = std::to_array<Facts>({
    {"bool", 1},
    {"uint8", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"complex32", 4},
    {"complex64", 8},
    {"complex128", 16},
});
static_assert(kFacts.size() == std::tuple_size_v<detail::Elements>);

// The narrowest complex dtype that holds every value of a floating one.
DType complex_of(DType dtype) {
  if (dtype == DType::float16) return DType::complex32;
  return dtype == DType::float64 ? DType::complex128 : DType::complex64;
}

}  // namespace

std::int64_t size_of(DType dtype) noexcept { return kFacts[static_cast<std::size_t>(dtype)].size; }

std::string_view name_of(DType dtype) noexcept {
  return kFacts[static_cast<std::size_t>(dtype)].name;
}

DType promote(DType a, DType b) noexcept {
  const auto [low, high] = std::minmax(a, b);
  if (low == DType::uint8 && high == DType::int8) return DType::int16;
  if (low == DType::float16 && high == DType::bfloat16) return DType::float32;
  if (kind_of(low) == Kind::integer && kind_of(high) > Kind::integer && size_of(low) > 1) {
    return promote(low == DType::int16 ? DType::float32 : DType::float64, high);
  }
  if (kind_of(low) == Kind::floating && kind_of(high) == Kind::complex) {
    return std::max(complex_of(low), high);
  }
  return high;
}

}  // namespace sprat
