#pragma once

#include <optional>

#include "sprat/array.hpp"

namespace sprat::kernels {

/// Lines in which each run of equal indices has become one entry.
struct UniquePairs {
  Array offsets;
  Array indices;
  Array runs;  ///< Where each run starts, and then where the last one ends.
};

/// The indices do not fall along a line, and have the dtype of the offsets, as the results do.
/// Gives nothing if no line has two that are equal.
std::optional<UniquePairs> unique_pairs(const Array& offsets, const Array& indices);

}  // namespace sprat::kernels
