// The merge engine: the union or the intersection of two stacks of sorted lines, line by line.
#pragma once

#include <cstdint>
#include <optional>

#include "sprat/array.hpp"

namespace sprat::kernels {

enum class Keep : std::uint8_t { either, both };

/// Contiguous arrays of one index dtype. The indices rise strictly along each line.
struct SortedLines {
  Array offsets;
  Array indices;
};

struct Merged {
  SortedLines lines;
  /// Where each entry is in the first operand and in the second, or -1 if it is not.
  Array left;
  Array right;
};

/// The operands have as many lines, and one dtype, which can count all their entries together.
Merged merge(Keep keep, const SortedLines& a, const SortedLines& b);

/// Where each entry of `part` is in `whole`, if all are there. They have as many lines, and one
/// dtype.
std::optional<Array> find_all(const SortedLines& part, const SortedLines& whole);

}  // namespace sprat::kernels
