#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "core/lazy.hpp"
#include "graph/grouping.hpp"
#include "kernels/spmm/spmm.hpp"

namespace sprat {

/// One end of every edge.
struct Ends {
  Ends(const Call& call, std::string_view argument, const Array& index,
       std::optional<std::int64_t> size);

  /// The nodes at this end are the `rows` of `operand`.
  void expect_rows(const Call& call, std::string_view operand, std::int64_t rows) const;

  std::string_view name;
  std::optional<std::int64_t> given_size;
  CheckedIndex nodes;
};

/// What an `Edges` holds.
struct EdgeList {
  EdgeList(Ends sources, Ends targets) : source(std::move(sources)), target(std::move(targets)) {}

  Ends source;
  Ends target;
  Grouping by_target{target.nodes};
  Lazy<Array> sorted_sources;
  Lazy<std::shared_ptr<const EdgeList>> reversed;

  /// The source of each edge, in the order of `by_target`.
  const Array& sources_by_target() const;
  /// The offsets of `by_target` for that many targets, of which the last may have no edges.
  Array offsets_for(std::int64_t targets) const;

  /// Checks the operands of `propagate`.
  Dims result_shape(const Call& call, const Array& x, const std::optional<Array>& weight,
                    std::optional<std::int64_t> size) const;
};

/// Of shape (edges) or (edges, heads), or none.
kernels::Weights weights_of(const std::optional<Array>& weight);

}  // namespace sprat
