// Message passing. Nothing here makes an array of edges x features.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "sprat/array.hpp"
#include "sprat/groups.hpp"
#include "sprat/reduce.hpp"

namespace sprat {

struct EdgeList;

/// A graph's edges, in the caller's order and with its duplicates: checked once, and sorted by
/// target on first use. It owns its indices and never changes, so threads may share it.
class Edges {
 public:
  /// A count of nodes that is not given is taken from the features, at each call.
  Edges(const Array& source, const Array& target, std::optional<std::int64_t> num_sources = {},
        std::optional<std::int64_t> num_targets = {});

  std::int64_t size() const noexcept;
  std::optional<std::int64_t> num_sources() const noexcept;
  std::optional<std::int64_t> num_targets() const noexcept;
  /// Read-only, and int32 where the nodes allow.
  const Array& source() const noexcept;
  const Array& target() const noexcept;

  /// Whether these are the same edges, in the same order.
  bool equals(const Array& source, const Array& target) const;
  /// The same edges, each turned round. They are kept, and so is their sort.
  Edges reversed() const;
  /// The edges, grouped by their targets. It shares the sort.
  Groups by_target() const;

  /// For sprat's own use.
  const EdgeList& list() const noexcept { return *list_; }

 private:
  explicit Edges(std::shared_ptr<const EdgeList> list) : list_(std::move(list)) {}

  std::shared_ptr<const EdgeList> list_;
};

struct PropagateOptions {
  Reduce reduce = Reduce::sum;
  /// Of shape (edges), or (edges, heads) for `x` of shape (nodes, heads, ...).
  std::optional<Array> weight = {};
  /// The rows of the result, for edges without `num_targets`. By default, as many as `x` has.
  std::optional<std::int64_t> size = {};
  std::optional<Array> out = {};
  DType arg_dtype = DType::int64;  ///< Or int32, from which a backward pass is faster.
};

/// `out[t]` is the reduction of `weight[e] * x[source[e]]` over the edges `e` into `t`, or 0
/// (`prod`: 1) if there are none.
Array propagate(const Array& x, const Edges& edges, const PropagateOptions& options = {});

/// For `max` and `min`. The arg is an edge's position, or `edges.size()` where there is none.
WithArg propagate_with_arg(const Array& x, const Edges& edges, const PropagateOptions& options);

/// `a[source[e]] . b[target[e]]` over the last dimension, without conjugation: of shape (edges), or
/// (edges, heads) for operands of shape (nodes, heads, features).
Array edge_dot(const Array& a, const Array& b, const Edges& edges);

}  // namespace sprat
