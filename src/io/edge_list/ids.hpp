// Numbering an edge list's nodes from 0.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/listing.hpp"
#include "sprat/io.hpp"

namespace sprat::io {

/// Some rows of an edge list.
struct EdgeChunk {
  Listing listing;
  bool has_weights = false;
  std::vector<std::int64_t> lone_sources = {};  ///< Of an adjacency list's rows without targets.
  std::vector<std::int64_t> undirected = {};    ///< The entries whose rows say that they are.
  /// If there are any, the ids are positions in these. The second are a bipartite list's targets.
  std::array<std::vector<std::string>, 2> names = {};
};

struct NumberedEdges {
  Listing listing;
  Dims shape;  ///< The least that has every node.
  std::optional<NodeIds> ids = {};
};

/// With the ids as they are.
NumberedEdges joined(std::span<const EdgeChunk> chunks, bool is_bipartite);

/// `file` is for errors.
NumberedEdges renumbered(std::span<EdgeChunk> chunks, bool is_bipartite, std::string_view file);

}  // namespace sprat::io
