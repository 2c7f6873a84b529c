// The move engine, for whole rows.
#pragma once

#include <cstdint>

#include "kernels/views.hpp"

namespace sprat::kernels {

/// `to[s, to_rows[i]] = from[s, from_rows[i]]` for each `i` below `count`.
struct MoveRows {
  std::int64_t slabs = 1;
  std::int64_t count;
  std::int64_t row_bytes;
  ConstRows from;
  Indices from_rows = {};           ///< Optional.
  std::int64_t from_count = count;  ///< A hint: at most so many distinct rows are read.
  Rows to;
  Indices to_rows = {};  ///< Optional. No row is named twice.
  /// Optional, without `to_rows`: the row that a negative one of `from_rows` stands for.
  const std::byte* absent = nullptr;
};

void move_rows(const MoveRows& job);

}  // namespace sprat::kernels
