#pragma once

#include <optional>

#include "kernels/views.hpp"
#include "sprat/array.hpp"

namespace sprat::kernels {

/// A bool for each group: whether the next one has the same sources, each plus 1. So it is along a
/// band, and for a stencil on a grid. Gives nothing for a pattern with few long runs of those.
std::optional<Array> find_shifts(Indices offsets, Indices sources);

}  // namespace sprat::kernels
