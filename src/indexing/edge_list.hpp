#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "core/lazy.hpp"
#include "indexing/grouping.hpp"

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

  /// The source of each edge, in the order of `by_target`.
  const Array& sources_by_target() const;
};

}  // namespace sprat
