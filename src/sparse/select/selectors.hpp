// From the subscripts of `a[...]` to what each dimension is to do, by NumPy's rules.
#pragma once

#include <cstdint>
#include <vector>

#include "core/call.hpp"
#include "sparse/select/slice.hpp"
#include "sprat/selection.hpp"

namespace sprat {

/// What becomes of one dimension. All positions are in range, and count from the front.
struct Selector {
  enum class Kind : std::uint8_t { steps, position, array, new_axis };

  Kind kind;
  Steps steps = {0, 1};  ///< For `position`, one step.
  Array array = {};      ///< Contiguous, of the rank to which all the arrays broadcast.
};

struct Selection {
  /// One for each dimension, with the new ones among them.
  std::vector<Selector> selectors;
  /// The shape to which the arrays broadcast, and the dimension of the result at which it starts.
  Dims points;
  int place = 0;
};

Selection read_subscripts(const Call& call, const Dims& shape,
                          const std::vector<Subscript>& subscripts);

}  // namespace sprat
