#include "sprat/unary.hpp"

#include <algorithm>
#include <array>

#include "core/call.hpp"

namespace sprat {
namespace {

#define SPRAT_NAME(name) #name,
constexpr auto kUnaryNames = std::to_array<std::string_view>({SPRAT_UNARY_OPERATIONS(SPRAT_NAME)});
#undef SPRAT_NAME

}  // namespace

std::string_view name_of(Unary operation) noexcept {
  return kUnaryNames[static_cast<std::size_t>(operation)];
}

Unary parse_unary(std::string_view name) {
  const auto position = std::ranges::find(kUnaryNames, name) - kUnaryNames.begin();
  if (position == std::ssize(kUnaryNames))
    Call{"parse_unary"}.fail("there is no operation '", name, "'");
  return static_cast<Unary>(position);
}

}  // namespace sprat
