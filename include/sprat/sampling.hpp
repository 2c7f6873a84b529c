// Neighbour sampling and random walks. A seed gives the same result on any number of threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sprat/array.hpp"
#include "sprat/edges.hpp"

namespace sprat {

/// Node `t` has the neighbours `indices[indptr[t]]` up to `indices[indptr[t + 1]]`, and a node past
/// `indptr` has none. A call reads and checks only the lists that it visits, so its cost follows
/// the sample, and not the graph. The optional arrays have an element for each of `indices`.
struct Neighborhoods {
  Array indptr;
  Array indices;
  std::optional<Array> ids = {};  ///< Of the edges. By default, their positions.
  std::optional<Array> weight = {};
  std::optional<Array> time = {};  ///< Integers, which rise along each list.
};

struct NeighborhoodOptions {
  std::optional<Array> weight = {};  ///< For each edge.
  std::optional<Array> time = {};    ///< For each edge.
};

/// The sources of the edges into each target, sorted by any time, and else by their numbers.
Neighborhoods neighborhoods(const Edges& edges, const NeighborhoodOptions& options = {});

struct NodeType {
  std::optional<Array> seeds = {};
  std::optional<std::int64_t> count = {};  ///< Of the nodes. By default, as many as have a `time`.
  /// For each node. It is that of the edges from it, unless they have their own.
  std::optional<Array> time = {};
  /// For each seed, whose sample then has no later edge. By default, that node's `time`.
  std::optional<Array> seed_time = {};
  std::string name = {};  ///< For errors.
};

struct EdgeType {
  Neighborhoods lists;
  /// How many neighbours each node gets in each hop, or -1 for all of them.
  std::vector<std::int64_t> fanouts;
  std::size_t source_type = 0;
  std::size_t target_type = 0;
  std::string name = {};  ///< For errors.
};

struct SampleOptions {
  bool replace = false;
  /// Each seed has a sample of its own. That is always so in a graph with times.
  bool disjoint = false;
  /// The result has every edge between its nodes, and not only those that were drawn.
  bool induced = false;
  /// Only the last edges of each list that has times, as many as the fan-out, may be drawn.
  bool latest = false;
  std::uint64_t seed = 0;
};

// All of these arrays are int64.

struct SampledNodes {
  Array ids;  ///< The seeds, and then the others in the order in which they were reached.
  /// If the samples are disjoint, each node's seed, counted through the types in their order.
  std::optional<Array> batch;
  std::vector<std::int64_t> per_hop;  ///< The number of seeds, and then of each hop's new nodes.
};

struct SampledEdges {
  Array source;  ///< Positions among the sampled nodes of its type.
  Array target;  ///< The same. They never fall.
  Array ids;
  /// How many lead into the seeds, and then into each hop's new nodes: the last's only if induced.
  std::vector<std::int64_t> per_hop;
};

/// With one of each for each type.
struct Sample {
  std::vector<SampledNodes> nodes;
  std::vector<SampledEdges> edges;
};

/// In each hop, each node that the hop before reached for the first time draws some of the edges
/// into it, by any weights. An edge whose weight is 0 is never drawn.
Sample sample_neighbors(std::span<const NodeType> node_types, std::span<const EdgeType> edge_types,
                        const SampleOptions& options = {});

struct WalkOptions {
  double p = 1;  ///< As in node2vec, a step back has the weight 1/p,
  double q = 1;  ///< and one to a node that has no edge to the node before has 1/q.
  std::optional<std::int64_t> num_nodes = {};
  std::uint64_t seed = 0;
};

/// The nodes of a walk from each start, as int64 of shape (starts, steps + 1). Each step goes to a
/// node in the list of the one before, or stays there if that is empty. Weights and times are not
/// read. Unless `q` is 1, each list must be sorted by its nodes' numbers.
Array random_walk(const Neighborhoods& lists, const Array& starts, std::int64_t steps,
                  const WalkOptions& options = {});

}  // namespace sprat
