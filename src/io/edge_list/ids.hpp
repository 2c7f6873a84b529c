// Numbering an edge list's nodes from 0.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/listing.hpp"
#include "sprat/io.hpp"

namespace sprat::io {

/// Some rows of an edge list, whose indices are int64.
struct EdgeChunk {
  Listing listing;
  /// If there are any, the indices are positions in these. Otherwise they are the ids themselves.
  std::vector<std::string> names = {};
};

Listing joined(std::span<const EdgeChunk> chunks);

struct NumberedEdges {
  Listing listing;
  NodeIds ids;
  std::int64_t nodes;
};

NumberedEdges renumber(std::span<const EdgeChunk> chunks);

}  // namespace sprat::io
