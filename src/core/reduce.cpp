#include "sprat/reduce.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/text.hpp"

namespace sprat {
namespace {

struct Name {
  std::string_view text;
  Reduce reduce;
};

// A reduction's own name comes before its aliases.
constexpr auto kNames = std::to_array<Name>({
    {"sum", Reduce::sum},
    {"mean", Reduce::mean},
    {"prod", Reduce::prod},
    {"max", Reduce::max},
    {"min", Reduce::min},
    {"var", Reduce::var},
    {"std", Reduce::std},
    {"logsumexp", Reduce::logsumexp},
    {"add", Reduce::sum},
    {"mul", Reduce::prod},
    {"multiply", Reduce::prod},
    {"amax", Reduce::max},
    {"amin", Reduce::min},
});

}  // namespace

std::string_view name_of(Reduce reduce) noexcept {
  return std::ranges::find(kNames, reduce, &Name::reduce)->text;
}

Reduce parse_reduce(std::string_view name, std::string_view operation) {
  for (const Name& known : kNames) {
    if (known.text == name) return known.reduce;
  }
  throw std::invalid_argument{concat(
      operation,
      ": reduce must be 'sum', 'mean', 'prod', 'max' or 'min' (or in aggregate, 'var', 'std' "
      "or 'logsumexp'), not '",
      name, "'")};
}

}  // namespace sprat
