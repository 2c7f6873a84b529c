// The neighbour-sampling engine: one hop along one type of edge.
#pragma once

#include <cstdint>

#include "core/parallel.hpp"
#include "kernels/map/generator.hpp"
#include "kernels/sample/lists.hpp"
#include "kernels/sample/node_table.hpp"
#include "sprat/array.hpp"

namespace sprat::kernels {

/// Where each seed has a sample of its own, a node's key has that seed's number in its low bits.
struct KeyFormat {
  int seed_bits = 0;

  std::int64_t key(std::int64_t node, std::int64_t seed) const noexcept {
    return node << seed_bits | seed;
  }
  std::int64_t node(std::int64_t key) const noexcept { return key >> seed_bits; }
  std::int64_t seed(std::int64_t key) const noexcept { return key ^ node(key) << seed_bits; }
};

struct Hop {
  const Lists& lists;
  const NodeTable& targets;
  Range frontier;  ///< The numbers of the targets whose lists are read.
  KeyFormat format;
  const std::int64_t* seed_times;  ///< By seed, if the lists have times.
};

/// Three int64 arrays, which grow: each edge's ends, by their numbers in the tables, and its id.
struct FoundEdges {
  Array source = Array::empty({0}, DType::int64);
  Array target = source;
  Array ids = source;
};

struct Draw {
  std::int64_t fanout;  ///< Negative for every neighbour.
  bool replace;
  bool latest;  ///< Whether only the last `fanout` of a list with times may be drawn.
  Generator generator;
};

/// Appends edges that are drawn from the frontier's lists, in the order of their targets. Unless
/// the lists then have a flaw, it numbers their sources in `sources`, which may be `hop.targets`.
void draw_edges(const Hop& hop, const Draw& draw, NodeTable& sources, FoundEdges& out);

/// Appends every edge of the frontier's lists whose source is already in `sources`.
void induce_edges(const Hop& hop, const NodeTable& sources, FoundEdges& out);

}  // namespace sprat::kernels
