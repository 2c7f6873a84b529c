// The edge-program engine: a formula of rows that are gathered onto edges, and a sink for its
// results. No array of edges x features is made, unless that is the sink.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/views.hpp"
#include "sprat/reduce.hpp"
#include "sprat/unary.hpp"

namespace sprat::kernels {

/// Which row of an operand the edge at position `p` reads.
enum class RowOf : std::uint8_t {
  position,  ///< Row `p`.
  index,     ///< Row `index[p]`.
  group,     ///< That of the group into which it is being reduced.
  all,       ///< Row 0.
};

struct Load {
  Array rows;  ///< 2-d, with any strides. Its wide dtype is the program's.
  RowOf by = RowOf::position;
  std::optional<Array> index = {};
  /// Contiguous int64: the column that each feature reads. By default, its own.
  std::optional<Array> columns = {};
  /// The columns are then those of the row times this. Both are in the program's dtype.
  std::optional<Array> matrix = {};
};

// clang-format off
/// Calls `X(name, inputs)` for each. A comparison gives 1 or 0, and `where` tests for 0. NaN
/// propagates through `maximum` and `minimum`. The last two round, and keep the program's dtype.
#define SPRAT_EDGE_OPCODES(X)                                                                     \
  X(load, 0) X(constant, 0) X(unary, 1) X(add, 2) X(sub, 2) X(mul, 2) X(div, 2) X(maximum, 2)     \
  X(minimum, 2) X(less, 2) X(less_equal, 2) X(equal, 2) X(where, 3) X(exp, 1) X(log, 1)           \
  X(cos, 1) X(sigmoid, 1) X(float16, 1) X(bfloat16, 1)
// clang-format on

enum class Opcode : std::uint8_t {
#define SPRAT_ENUMERATOR(name, inputs) name,
  SPRAT_EDGE_OPCODES(SPRAT_ENUMERATOR)
#undef SPRAT_ENUMERATOR
};

struct Step {
  Opcode opcode;
  std::vector<std::size_t> inputs = {};  ///< Earlier steps.
  Load load = {};
  double constant = 0;
  Unary unary = {};  ///< One that keeps the dtype.
};

/// Its value is that of the last step. An element of it has the same bits whatever the sink.
struct EdgeProgram {
  DType dtype;  ///< Of the arithmetic: float32 or float64.
  std::int64_t edges;
  std::int64_t width;
  std::vector<Step> steps = {};
};

/// What ran a program. The first two serve the programs that are no more than that.
enum class Engine : std::uint8_t { spmm, sddmm, interpreter };

// In each sink, `out` is 2-d with contiguous rows, and has elements.

/// `out[p, :]` is the value at position `p`. Its wide dtype is the program's.
Engine store_edges(const EdgeProgram& program, const Array& out);

/// `out[p, h]` is the sum of the `h`th of equal runs of features.
Engine sum_features(const EdgeProgram& program, const Array& out);

/// `out[p, k]` is the dot product of the value at `p` and `rows[k, :]`, which is contiguous.
Engine dot_products(const EdgeProgram& program, const Array& rows, const Array& out);

/// `out[k, :]` is the sum over all positions of `weights[p, k]` times the value. It has one more
/// row, for their plain sum.
Engine weighted_sums(const EdgeProgram& program, const Array& weights, const Array& out);

/// `out[g, :]` is the sum, product, maximum or minimum over the positions [offsets[g],
/// offsets[g + 1]). None give 0, or 1 in a product. The offsets cover every position, and the order
/// of a sum or a product depends on them alone.
/// A sum is added to any `initial` rows, which are laid out as `out` is, and may be `out` itself.
Engine reduce_edges(const EdgeProgram& program, Indices offsets, Reduce reduce, const Array& out,
                    const std::optional<Array>& initial);

}  // namespace sprat::kernels
