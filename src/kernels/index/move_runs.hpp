// The move engine, for runs of rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/views.hpp"

namespace sprat::kernels {

/// The rows of `to` from `offsets[i]` up to `offsets[i + 1]` are those of `from` from `starts[i]`
/// on.
struct MoveRuns {
  Indices offsets;  ///< From 0.
  Indices starts;
  std::int64_t row_bytes;
  ConstRows from;
  std::int64_t from_rows;
  std::byte* to;  ///< Contiguous.
};

void move_runs(const MoveRuns& job);

}  // namespace sprat::kernels
