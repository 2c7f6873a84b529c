// The rules on the contents of index arrays. An error names the rule, the place and the value.
#pragma once

#include "core/call.hpp"
#include "kernels/index/scan.hpp"
#include "sparse/format/pattern.hpp"

namespace sprat {

/// Along its last dimension, the contiguous `indptr` starts at 0, never falls, and ends at `nnz`.
void check_indptr(const Call& call, const Array& indptr, std::int64_t nnz);

/// Every index is in range. A compressed pattern's `indptr` is already known to be valid.
void check_range(const Call& call, const Pattern& pattern);

/// Whether a compressed pattern's indices rise strictly along each line.
bool is_canonical(const Pattern& pattern);
/// The same, given their summary.
bool rises_within_lines(const Pattern& pattern, const kernels::IndexSummary& summary);

/// The range, and for a compressed pattern, the order.
void check_indices(const Call& call, const Pattern& pattern);

}  // namespace sprat
