// What a file says of itself, in the comments above its edges.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "io/edge_list/dialect.hpp"
#include "io/text/scanner.hpp"

namespace sprat::io {

/// A comment of this, then "3 x 4", gives a shape that the ids alone would not.
inline constexpr std::string_view kShapeComment = "# shape: ";

struct Declared {
  std::string_view names = {};  ///< Of as many columns as it may have, with spaces between.
  std::optional<bool> one_based = {};
  std::optional<bool> bipartite = {};
  Mirror mirror = Mirror::none;
  std::optional<Dims> shape = {};
  Dims least_shape = {0, 0};
};

/// By the conventions of sprat, KONECT and SNAP.
Declared declared_in(std::span<const Scanner> comments);

}  // namespace sprat::io
