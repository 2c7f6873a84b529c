// The small dense steps that gradients are made of. Each gives a fresh array, or its operand.
#pragma once

#include <cstdint>

#include "core/call.hpp"
#include "sprat/array.hpp"

namespace sprat {

/// The dtype of a gradient from values of `dtype`, which must have one.
DType gradient_dtype(const Call& call, DType dtype);

Array conjugated(const Array& x);

/// Of two arrays of one dtype. `y` broadcasts.
Array times(const Array& x, const Array& y);
Array divided(const Array& x, const Array& y);

/// Undoes a broadcast from `shape`.
Array sum_to(Array x, const Dims& shape);

/// A caller's arg, in the narrowest index dtype, for a result of `shape` among that many `entries`.
Array checked_arg(const Call& call, const Array& arg, const Dims& shape, std::int64_t entries);

}  // namespace sprat
