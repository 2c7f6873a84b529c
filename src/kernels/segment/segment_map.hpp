// The segment-map engine: one value for each entry, from its own and its group's.
//
//   out[s, e, :] = op(x[s, e, :], of_group[s, group[e], :])
//
// Softmax, variance and logsumexp alternate it with reductions by group.
#pragma once

#include <cstdint>

#include "kernels/views.hpp"

namespace sprat::kernels {

enum class MapOp : std::uint8_t { difference, squared_difference, exp_of_difference, quotient };

struct SegmentMap {
  DType dtype;  ///< float32 or float64.
  MapOp op;     ///< A difference under `exp` is at most 0, or NaN.
  std::int64_t slabs;
  std::int64_t width;
  Indices group;
  ConstRows x;
  ConstRows of_group;
  Rows out;  ///< May be `x` itself.
};

void segment_map(const SegmentMap& job);

}  // namespace sprat::kernels
