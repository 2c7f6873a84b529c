// Random fills.
#pragma once

#include <cstdint>

#include "sprat/array.hpp"

namespace sprat::kernels {

/// Fills the contiguous, floating-point or complex `values` from a normal distribution. Element `i`
/// depends on `seed` and `i` alone. A complex number's parts share its variance equally.
void fill_normal(const Array& values, double mean, double deviation, std::uint64_t seed);

}  // namespace sprat::kernels
