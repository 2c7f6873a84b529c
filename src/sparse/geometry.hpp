#pragma once

#include <cstdint>

#include "core/shape.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

constexpr bool is_blocked(Layout layout) noexcept {
  return layout == Layout::bsr || layout == Layout::bsc;
}

constexpr bool compresses_columns(Layout layout) noexcept {
  return layout == Layout::csc || layout == Layout::bsc;
}

/// How a pattern's indices are to be read.
///
/// The four compressed layouts are one: a stack of *lines* of blocks. A line is a row of blocks, or
/// a column for CSC and BSC, and CSR and CSC have 1 x 1 blocks. A batch stacks its members' lines.
struct Geometry {
  Layout layout;
  Dims shape;  ///< The batch and sparse dimensions.
  Blocksize block = {1, 1};

  bool compressed() const noexcept { return layout != Layout::coo; }
  /// The dimensions that a block adds to the values.
  Dims block_shape() const { return is_blocked(layout) ? Dims{block[0], block[1]} : Dims{}; }

  // The rest take the last two dimensions as a matrix.

  int batch_dim() const noexcept { return shape.size() - 2; }
  Dims batch() const { return shape.first(batch_dim()); }
  /// 0 if lines are rows, and 1 if they are columns.
  int axis() const noexcept { return compresses_columns(layout) ? 1 : 0; }
  /// The lines in one member of the batch.
  std::int64_t lines() const noexcept { return blocks_along(axis()); }
  /// The blocks along a line, which bounds the indices.
  std::int64_t extent() const noexcept { return blocks_along(1 - axis()); }
  std::int64_t total_lines() const { return saturating_product(volume(batch()), lines()); }

 private:
  std::int64_t blocks_along(int side) const noexcept {
    return shape[batch_dim() + side] / block[static_cast<std::size_t>(side)];
  }
};

}  // namespace sprat
