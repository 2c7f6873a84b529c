#pragma once

#include <cstdint>
#include <optional>

#include "core/call.hpp"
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

  /// Checks that a tensor with these batch and sparse dimensions can have this layout and blocks.
  static Geometry checked(const Call& call, Layout layout, const Dims& shape,
                          const std::optional<Blocksize>& blocksize);

  bool operator==(const Geometry&) const = default;

  bool compressed() const noexcept { return layout != Layout::coo; }
  bool blocked() const noexcept { return is_blocked(layout); }
  int ndim() const noexcept { return shape.size(); }
  /// The dimensions that a block adds to the values.
  Dims block_shape() const { return blocked() ? Dims{block[0], block[1]} : Dims{}; }
  /// The size of a block along any dimension.
  std::int64_t block_side(int dim) const noexcept {
    return blocked() && dim >= batch_dim() ? block[static_cast<std::size_t>(dim - batch_dim())] : 1;
  }

  /// CSR for BSR, and CSC for BSC.
  Geometry unblocked() const;
  /// The same, with one entry for each block.
  Geometry grid() const;
  /// As near to this one as `other_shape` allows: without blocks that do not divide it, and COO if
  /// it has no matrix.
  Geometry fitted(const Dims& other_shape) const;
  Geometry resized(int dim, std::int64_t size) const { return fitted(shape.with(dim, size)); }

  /// Whether a range along `dim` is one run of the sorted entries, whatever the indices are.
  bool is_outermost(int dim) const;

  // The rest take the last two dimensions as a matrix.

  int batch_dim() const noexcept { return shape.size() - 2; }
  Dims batch() const { return shape.first(batch_dim()); }
  /// 0 if lines are rows, and 1 if they are columns.
  int axis() const noexcept { return compresses_columns(layout) ? 1 : 0; }
  /// The lines in one member of the batch.
  std::int64_t lines() const noexcept { return blocks_along(axis()); }
  /// (*batch, lines).
  Dims line_shape() const { return batch() + Dims{lines()}; }
  /// Whether each position along `dim` is made of whole lines, or of parts of their blocks.
  bool counts_lines(int dim) const noexcept {
    return compressed() && (dim < batch_dim() || dim == batch_dim() + axis());
  }
  /// The blocks along a line, which bounds the indices.
  std::int64_t extent() const noexcept { return blocks_along(1 - axis()); }
  std::int64_t total_lines() const { return volume(line_shape()); }

 private:
  std::int64_t blocks_along(int side) const noexcept {
    return shape[batch_dim() + side] / block[static_cast<std::size_t>(side)];
  }
};

/// It has two dimensions to take as a matrix.
void expect_matrix(const Call& call, const Geometry& geometry);

}  // namespace sprat
