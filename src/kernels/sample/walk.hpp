// The random-walk engine.
#pragma once

#include "kernels/map/generator.hpp"
#include "kernels/sample/lists.hpp"
#include "sprat/array.hpp"

namespace sprat::kernels {

/// node2vec's weights for a step, by where it leads. The largest is 1.
struct WalkBias {
  double back;     ///< To the node before.
  double around;   ///< To one that has an edge to the node before.
  double onwards;  ///< To any other.
};

/// Each row of the contiguous int64 `walks` starts with a node, and gets the rest. A node without
/// neighbours stays where it is. Unless the last two weights are equal, each list is sorted.
void walk(const Lists& lists, WalkBias bias, Generator generator, const Array& walks);

}  // namespace sprat::kernels
