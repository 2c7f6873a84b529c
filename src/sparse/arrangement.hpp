// Putting elements into the canonical order of CSR, CSC or COO.
#pragma once

#include <optional>
#include <span>

#include "kernels/group_by.hpp"
#include "sparse/geometry.hpp"

namespace sprat {

/// Sorted, unique indices, and where their values come from among the original elements.
struct Arrangement {
  Array indptr;  ///< Empty for COO.
  Array indices;
  /// The first element at each entry's position. None if entry `i` is element `i`.
  std::optional<Array> firsts = {};
  /// All the elements at each entry's position, if some share one.
  std::optional<kernels::Grouped> duplicates = {};

  /// The entries' values, from `elements` of shape (count, ...), as a fresh array.
  Array values_from(const Array& elements) const;
};

/// `coordinates` has one contiguous array of `count` elements for each dimension of `target`, which
/// has no blocks.
Arrangement arrange(std::span<const Array> coordinates, std::int64_t count, const Geometry& target,
                    DType index_dtype);

/// The row-major position of each element in `shape`, whose volume must fit in 63 bits.
Array linearize(std::span<const Array> coordinates, std::int64_t count, const Dims& shape);

}  // namespace sprat
