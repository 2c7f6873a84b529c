#pragma once

#include <cstdint>

namespace sprat::kernels {

/// Folds `count` partial results into the first, by calls of `fold(earlier, later)` that form a
/// balanced tree. The rounding error of a sum then grows with the logarithm of the count.
template <class Fold>
void fold_pairwise(std::int64_t count, const Fold& fold) {
  for (std::int64_t step = 1; step < count; step *= 2) {
    for (std::int64_t i = 0; i + step < count; i += 2 * step) fold(i, i + step);
  }
}

}  // namespace sprat::kernels
