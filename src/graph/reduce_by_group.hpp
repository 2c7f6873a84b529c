// Reducing by group, on whichever engine suits the shapes.
#pragma once

#include <optional>

#include "dense/output.hpp"
#include "graph/grouping.hpp"
#include "sprat/reduce.hpp"

namespace sprat {

/// All of it is checked, and the values have one dtype.
struct ReduceByGroup {
  const Grouping& groups;
  Reduce reduce;  ///< One of the five plain reductions.
  const Array& src;
  int dim;
  /// Optional, and may be the result itself. See `kernels::Epilogue`.
  std::optional<Array> initial = {};
  bool include_initial = true;
  kernels::Rows arg = {};
};

/// `out` can be folded around `job.dim`.
void reduce_by_group(const ReduceByGroup& job, const Array& out);

/// The same, as a fresh array.
Array reduce_by_group(const ReduceByGroup& job);

}  // namespace sprat
