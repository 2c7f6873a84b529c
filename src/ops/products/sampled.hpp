#pragma once

#include "sparse/format/coordinates.hpp"

namespace sprat {

/// For each element (*member, i, j), the dot of `a[*member, i, :]` and `b[*member, j, :]`, in the
/// wide dtype. The two have one dtype, and broadcast to the elements' batch.
Array sampled_dots(const Points& elements, const Array& a, const Array& b);

}  // namespace sprat
