// Whether arrays share memory. Both tests may say yes of interleaved arrays that in fact do not.
#pragma once

#include "sprat/array.hpp"

namespace sprat {

bool may_overlap(const Array& a, const Array& b) noexcept;

/// Whether two positions may name one element, as in a broadcast array.
bool may_overlap_itself(const Array& array) noexcept;

}  // namespace sprat
