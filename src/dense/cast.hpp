// Casts of operands.
#pragma once

#include <optional>

#include "sprat/array.hpp"

namespace sprat {

/// `array` with size 1 in each dimension along which it is broadcast, other than `kept`.
Array without_repeats(const Array& array, int kept = -1);

/// `astype` for an operand that is only read: what was broadcast stays broadcast.
Array cast_operand(const Array& array, DType dtype);

/// `astype`, or nothing if that would change a value other than by rounding it: by wrapping, by
/// overflow, or by dropping a fraction or an imaginary part.
std::optional<Array> faithful_cast(const Array& array, DType dtype);

bool all_finite(const Array& array);

}  // namespace sprat
