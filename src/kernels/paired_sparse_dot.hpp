// The paired dot of sparse rows: out[p] = dot(a[a_rows[p], :], b[b_rows[p], :]).
#pragma once

#include "kernels/row_accumulate.hpp"
#include "kernels/views.hpp"

namespace sprat::kernels {

/// The indices rise strictly along each row. The values, and the contiguous `out`, have one dtype.
void paired_sparse_dot(const SparseRows& a, Indices a_rows, const SparseRows& b, Indices b_rows,
                       const Array& out);

}  // namespace sprat::kernels
