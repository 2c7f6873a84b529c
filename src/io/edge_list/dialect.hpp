// How one edge list is laid out, and what it means.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/edge_list/row.hpp"
#include "sprat/dims.hpp"

namespace sprat::io {

/// What becomes of an edge in the other direction.
enum class Mirror : std::uint8_t {
  none,
  merged,  ///< An edge that is listed in both directions is one edge.
  added,   ///< Each row is an edge of its own.
};

struct Dialect {
  // The text
  Delimiter delimiter = kBlanks;
  std::optional<char> decimal = {};  ///< If it is known, the other mark may part thousands.
  std::string comment_marks = {};
  bool may_mistake_comments = false;  ///< Whether one like "#tag,b" could be an edge.
  std::int64_t preamble = 0;          ///< The lines before the first edge.
  std::string header = {};            ///< It is passed over again, where files were joined.

  // The columns. An adjacency list has a source, and then only targets.
  bool is_adjacency = false;
  bool may_be_adjacency = false;  ///< Whether an error should suggest that.
  int source = 0;
  int target = 1;
  std::optional<int> weight = {};
  std::optional<std::string> attribute = {};  ///< If the weight's column holds dicts, its key.
  std::optional<int> type = {};               ///< It says of each edge whether it is undirected.
  int least_fields = 2;
  int most_fields = 2;
  /// A row of ids that has another number of fields than this could be of an adjacency list.
  std::optional<int> usual_fields = {};
  bool has_names = false;  ///< In its first edge.

  // The graph
  std::optional<bool> one_based = {};
  bool is_bipartite = false;
  Mirror mirror = Mirror::none;
  std::optional<Dims> shape = {};
  Dims least_shape = {0, 0};
};

/// An adjacency list may have a colon after each source.
inline std::string_view source_in(std::string_view field, const Dialect& dialect) {
  return field.substr(0, field.size() - (dialect.is_adjacency && field.ends_with(':') ? 1 : 0));
}

}  // namespace sprat::io
