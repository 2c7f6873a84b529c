#pragma once

#include <cstdint>

#include "sprat/array.hpp"

namespace sprat::kernels {

/// A stable sort of each line, in place, by its keys, which are in [0, size). The tags move with
/// them. All are contiguous, and of one index dtype.
void sort_lines(const Array& offsets, const Array& keys, std::int64_t size, const Array& tags);

}  // namespace sprat::kernels
