// The kernels of the PyTorch layer's operators, whose structure is plain index arrays. Anyone may
// call an operator, so each checks the ranges of its indices, and the form of the result that it is
// given to fill. All the values of one call have one dtype.
#pragma once

#include <optional>

#include "kernels/sort/group_by.hpp"
#include "sprat/array.hpp"
#include "sprat/reduce.hpp"

namespace sprat::operators {

/// Edges that are sorted by one of their ends. Node `g` has the positions from `indptr[g]` to
/// `indptr[g + 1]`, and any position outside those is no edge.
struct Segments {
  std::optional<Array> indptr;
  std::optional<Array> indices;      ///< Each one's other end. By default, the edge's own number.
  std::optional<Array> permutation;  ///< Each one's edge. By default, the position itself.
};

/// A call needs only the parts that it reads.
struct Graph {
  std::optional<Array> source;
  std::optional<Array> target;
  Segments by_target;
  Segments by_source;
};

/// A stable sort of an index into [0, size).
kernels::Grouped sort_index(const Array& index, std::int64_t size);

/// The node of each position, or -1.
void expand_indptr(const Array& indptr, const Array& out);

/// The slices of `x` that `index` names, with zeros for -1.
void select_or_zero(const Array& x, int dim, const Array& index, const Array& out);

/// Reduces `weight[e] * x[source[e]]` into `target[e]`, along `dim`. A weight is a number, a row of
/// one for each head, or in a floating-point sum a block. `arg` gets each first winning edge.
void spmm(const Array& x, const std::optional<Array>& weight, int dim, Reduce reduce,
          const Graph& graph, const Array& out, const std::optional<Array>& arg);

/// `a[source] . b[target]`, for operands of shape (nodes, heads, features).
void sddmm(const Array& a, const Array& b, const Graph& graph, const Array& out);

/// Both gradients of a sum, a maximum or a minimum, for features of shape (nodes, heads, features)
/// in float32 or float64. Without an `arg`, ties share them.
struct SpmmVjp {
  Array grad;
  Array x;
  std::optional<Array> weight;
  Reduce reduce;
  std::optional<Array> arg;
  std::optional<Array> of_x;
  std::optional<Array> of_weight;
};
void spmm_vjp(const SpmmVjp& job, const Graph& graph);

// These take the edges into each target as a group, and give a fresh array of the wide dtype.

Array segment_softmax(const Array& x, int dim, bool take_log, const Graph& graph);
Array other_products(const Array& x, int dim, const Graph& graph);

}  // namespace sprat::operators
