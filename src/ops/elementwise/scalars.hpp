// The rules for numbers among the operands.
#pragma once

#include <string_view>

#include "core/call.hpp"
#include "sprat/scalar.hpp"

namespace sprat {

/// The dtype of an operation on an array and a number, which counts only if its kind is higher.
DType promote_weakly(DType array, DType number) noexcept;

/// `number`, which must not wrap in `dtype`, the dtype of its operation.
Scalar checked_number(const Call& call, std::string_view name, Scalar number, DType dtype);

/// The number in a 0-d array.
Scalar scalar_of(const Array& array);

/// `alpha` or `beta`, which must be of a kind that `dtype` holds, or have such a value.
Scalar checked_factor(const Call& call, std::string_view name, Scalar factor, DType dtype);

Scalar negated(Scalar number);
bool equals(Scalar number, double value);
bool is_finite(Scalar number);

}  // namespace sprat
