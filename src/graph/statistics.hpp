// Variance, logsumexp and softmax by group: reductions and segment maps in turn, in the wide type.
// Each takes checked floating-point values, and returns a fresh array of float32 or float64.
// Workspace: one such array, of the size of `src`.
#pragma once

#include "graph/grouping.hpp"
#include "sprat/array.hpp"

namespace sprat {

struct GroupedValues {
  const Grouping& groups;
  const Array& src;
  int dim;
};

Array variance(const GroupedValues& values, double correction, bool take_root);
Array logsumexp(const GroupedValues& values);

/// An entry in no group gets 0, or its logarithm.
Array softmax(const GroupedValues& values, bool take_log);

/// For each entry, the product of the others in its group. The values may be of any wide dtype.
/// An entry in no group gets 0.
Array products_of_others(const GroupedValues& values);

}  // namespace sprat
