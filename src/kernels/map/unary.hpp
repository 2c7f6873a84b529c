// The map engine, for one operand.
#pragma once

#include <optional>

#include "sprat/array.hpp"
#include "sprat/unary.hpp"

namespace sprat::kernels {

/// The dtype of the result, or nothing if the operation has no meaning for such values.
std::optional<DType> unary_dtype(Unary operation, DType dtype);

/// Both arrays are contiguous, and `to` has that dtype. It may be `from` itself.
void map_unary(Unary operation, const Array& from, const Array& to);

using MapRun = void (*)(const void* from, void* to, std::int64_t count);

/// The loop itself, for float32 or float64. It is null if the result has another dtype.
MapRun map_run(Unary operation, DType dtype);

}  // namespace sprat::kernels
