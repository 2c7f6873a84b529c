#pragma once

#include <cstdint>
#include <optional>

#include "kernels/spgemm/spgemm.hpp"
#include "sparse/format/pattern.hpp"

namespace sprat {

/// A sparse matrix, or a batch of them, as one stack of rows. Where those far outnumber the
/// entries, only the rows that have some are listed.
struct RowStack {
  /// The values are cast to `dtype`, and then to its wide one.
  static RowStack of(const SparseTensor& tensor, DType dtype, bool every_row = false);

  std::int64_t entries() const { return rows.indices.numel(); }

  /// The position in `shape` of the row of each entry, under these offsets.
  Coordinates places_of(const Array& offsets) const;

  /// The row at each position in a shape that this one's broadcasts to. A row that is not listed is
  /// found as an empty one, which this adds.
  Array find(Points sought);

  kernels::SparseRows rows;
  Dims shape;  ///< (*batch, rows).
  /// Each listed row's position in that, unless all are listed.
  std::optional<Coordinates> places;
};

}  // namespace sprat
