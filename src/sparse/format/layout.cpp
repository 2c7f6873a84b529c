#include <array>
#include <stdexcept>

#include "core/text.hpp"
#include "sprat/sparse.hpp"

namespace sprat {
namespace {

constexpr auto kNames = std::to_array<std::string_view>({"csr", "csc", "bsr", "bsc", "coo"});

}  // namespace

std::string_view name_of(Layout layout) noexcept {
  return kNames[static_cast<std::size_t>(layout)];
}

Layout parse_layout(std::string_view name) {
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i] == name) return static_cast<Layout>(i);
  }
  throw std::invalid_argument{
      concat("layout must be 'csr', 'csc', 'bsr', 'bsc' or 'coo', not '", name, "'")};
}

}  // namespace sprat
