// The map engine, for two operands: out[p, :] = op(x[x.rows[p], :], y[y.rows[p], :]).
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "core/parallel.hpp"
#include "kernels/views.hpp"
#include "sprat/array.hpp"
#include "sprat/scalar.hpp"

namespace sprat::kernels {

enum class Binary : std::uint8_t {
  add,  ///< `beta * x + alpha * y`
  mul,
  div,  ///< Not of integers.
  pow,  ///< An integer's exponent is positive.
  maximum,
  minimum,
  gate,  ///< 0 where the real part of `y` is at most `alpha`, and elsewhere `x`.
  // These give 1 or 0. Only the first two are of complex numbers.
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
};

struct Operand {
  Array values;  ///< Contiguous, of the dtype of `out`.
  /// The row for each of `out`'s, or a negative number for a row of zeros. By default, the same.
  std::optional<Indices> rows = {};
};

struct MapBinary {
  Binary op;
  Operand x;
  std::variant<Operand, Scalar> y;
  Scalar alpha = 1;
  Scalar beta = 1;
  /// Contiguous. It may be the values of an operand that has no `rows`.
  Array out;
};

/// The arithmetic, and the numbers, are in the wide type.
void map_binary(const MapBinary& job);

/// On this thread, those rows of `out`, from as many at `x` and `y` in place of the job's operands.
void map_binary_rows(const MapBinary& job, Range rows, const void* x, const void* y);

}  // namespace sprat::kernels
