// Any formula along edges, fused: `aggregate(sigmoid(at_target(k, edges) + at_source(q, edges)) *
// at_source(v, edges), edges)` makes no array of edges x features.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "sprat/array.hpp"
#include "sprat/edges.hpp"
#include "sprat/reduce.hpp"
#include "sprat/unary.hpp"

namespace sprat {

struct EdgeFormula;

/// A row of floating-point features for each edge, which has not been computed.
///
/// It shares its arrays, and reads them when it is reduced. The operands of one formula have one
/// dtype, and 16-bit floats are worked in float32. One whose width divides another's has a number
/// for each head, which serves an equal run of the other's features.
class EdgeValue {
 public:
  /// The same number for every edge and feature.
  EdgeValue(double number);

  /// For sprat's own use.
  explicit EdgeValue(std::shared_ptr<const EdgeFormula> formula) : formula_(std::move(formula)) {}
  const std::shared_ptr<const EdgeFormula>& formula() const noexcept { return formula_; }

 private:
  std::shared_ptr<const EdgeFormula> formula_;
};

// Each takes a matrix, or a vector as one column.

/// `x[edges.source()]`.
EdgeValue at_source(const Array& x, const Edges& edges);
/// `x[edges.target()]`.
EdgeValue at_target(const Array& x, const Edges& edges);
/// `x`, which has a row for each edge.
EdgeValue at_edge(const Array& x, const Edges& edges);

EdgeValue operator+(const EdgeValue& a, const EdgeValue& b);
EdgeValue operator-(const EdgeValue& a, const EdgeValue& b);
EdgeValue operator*(const EdgeValue& a, const EdgeValue& b);
EdgeValue operator/(const EdgeValue& a, const EdgeValue& b);
/// 1 or 0.
EdgeValue operator<(const EdgeValue& a, const EdgeValue& b);
EdgeValue maximum(const EdgeValue& a, const EdgeValue& b);
EdgeValue minimum(const EdgeValue& a, const EdgeValue& b);
EdgeValue where(const EdgeValue& condition, const EdgeValue& a, const EdgeValue& b);
EdgeValue exp(const EdgeValue& x);
EdgeValue log(const EdgeValue& x);
EdgeValue sigmoid(const EdgeValue& x);
EdgeValue unary(Unary operation, const EdgeValue& x);

struct EdgeAggregateOptions {
  Reduce reduce = Reduce::sum;  ///< Or `mean`, `prod`, `max` or `min`.
  /// The rows of the result, for edges without `num_targets`. By default, as many as an operand at
  /// the targets has, or else one at the sources.
  std::optional<std::int64_t> size = {};
};

/// Row `t` is the reduction over the edges into `t`. None give 0, or 1 for `prod`.
Array aggregate(const EdgeValue& value, const Edges& edges,
                const EdgeAggregateOptions& options = {});

/// Of shape (edges, heads): the sums of equal runs of the features.
Array sum_features(const EdgeValue& value, std::int64_t heads = 1);

/// Of shape (edges, features).
Array compute(const EdgeValue& value);

}  // namespace sprat
