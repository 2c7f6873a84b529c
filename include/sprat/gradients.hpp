// What the gradients of grouping and of message passing need. It is experimental: it may change.
// `matmul_backward`, which is not, is in products.hpp.
#pragma once

#include <cstdint>
#include <optional>

#include "sprat/array.hpp"
#include "sprat/edges.hpp"
#include "sprat/groups.hpp"
#include "sprat/reduce.hpp"

namespace sprat {

struct SpreadOptions {
  int dim = 0;
  /// The size of the result along `dim`. By default, up to the last entry that is in a group.
  std::optional<std::int64_t> entries = {};
};

/// For each entry, its group's slice of `values`, or zeros if it is in none: the gradient of a sum.
Array spread(const Array& values, const Groups& groups, const SpreadOptions& options = {});

struct PropagateBackwardOptions {
  Reduce reduce = Reduce::sum;
  std::optional<Array> weight = {};
  Ties ties = Ties::first;
  /// For the first winners, from `propagate_with_arg`. If it is not given, it is worked out again.
  std::optional<Array> arg = {};
  bool needs_x = true;
  bool needs_weight = true;
};

struct PropagateGradients {
  std::optional<Array> x;
  std::optional<Array> weight;
};

/// The gradients of `propagate`, given `grad`, that of its result. Only `prod` makes arrays of
/// edges x features.
PropagateGradients propagate_backward(const Array& grad, const Array& x, const Edges& edges,
                                      const PropagateBackwardOptions& options = {});

}  // namespace sprat
