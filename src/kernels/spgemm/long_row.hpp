// `spgemm`'s path for a row that is too much work for one thread.
#pragma once

#include <cstdint>

#include "kernels/spgemm/spgemm.hpp"

namespace sprat::kernels {

/// The indices and values of one row of the product, with the same bits as a table would give.
SparseRows accumulate_long_row(const SparseRows& a, const SparseRows& b, std::int64_t columns,
                               std::int64_t row);

}  // namespace sprat::kernels
