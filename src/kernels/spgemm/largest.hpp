// The largest entries in each row of a product of sparse rows, which is never held whole.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/spgemm/spgemm.hpp"
#include "sprat/scalar.hpp"

namespace sprat::kernels {

/// Which of a row's sums stay. A zero never does. NaN is the largest, and a tie goes to the lower
/// column.
struct Largest {
  std::int64_t count;
  std::optional<Scalar> above;  ///< It is real, and not NaN.
};

/// As `spgemm`, with the same bits, for real values.
SparseRows spgemm_largest(const SparseRows& a, const SparseRows& b, std::int64_t columns,
                          const Largest& kept);

}  // namespace sprat::kernels
