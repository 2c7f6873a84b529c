// SDDMM of sparse rows: out[p] = dot(a[a_rows[p], :], b[b_rows[p], :]).
#pragma once

#include "kernels/spgemm/spgemm.hpp"
#include "kernels/views.hpp"

namespace sprat::kernels {

/// The indices rise strictly along each row. The values, and the contiguous `out`, have one dtype.
void sparse_sddmm(const SparseRows& a, Indices a_rows, const SparseRows& b, Indices b_rows,
                  const Array& out);

}  // namespace sprat::kernels
