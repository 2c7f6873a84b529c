#include "sprat/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "dense/index.hpp"
#include "graph/neighborhoods.hpp"
#include "kernels/sample/hop.hpp"
#include "kernels/sample/walk.hpp"

namespace sprat {
namespace {

constexpr Call kSample{"sample"};

// The nodes of one type that a sample has reached.
struct Reached {
  std::int64_t limit;
  std::optional<Array> time;
  kernels::NodeTable table;
  std::vector<std::int64_t> ends;  // of the seeds' numbers, and of each hop's

  Range of_hop(std::size_t hop) const { return {hop == 0 ? 0 : ends[hop - 1], ends[hop]}; }
};

// The edges of one type that it has followed.
struct Followed {
  Followed(const EdgeType& type, const Reached& sources)
      : reader(kSample, type.lists, type.name, sources.limit, sources.time) {}

  void end_hop() {
    reader.expect_no_flaw();
    counts.push_back(found.ids.numel() - std::reduce(counts.begin(), counts.end()));
  }

  ListsReader reader;
  kernels::FoundEdges found;
  std::vector<std::int64_t> counts;
};

bool has_times(std::span<const NodeType> node_types, std::span<const EdgeType> edge_types) {
  return std::ranges::any_of(node_types, [](const auto& type) { return type.time.has_value(); }) ||
         std::ranges::any_of(edge_types,
                             [](const auto& type) { return type.lists.time.has_value(); });
}

std::size_t hops_of(std::span<const NodeType> node_types, std::span<const EdgeType> edge_types) {
  const std::size_t hops = edge_types.empty() ? 0 : edge_types.front().fanouts.size();
  for (const EdgeType& type : edge_types) {
    const std::string name = argument_of_type("fanouts", type.name);
    if (std::max(type.source_type, type.target_type) >= node_types.size()) {
      kSample.fail("an edge type names a node type past the ", node_types.size(), " there are");
    }
    if (type.fanouts.size() != hops) {
      kSample.fail(name, " has ", type.fanouts.size(), " hops, but the first type has ", hops);
    }
    if (std::ranges::any_of(type.fanouts, [](std::int64_t fanout) { return fanout < -1; })) {
      kSample.fail(name, " must be counts, or -1 for every neighbour");
    }
  }
  return hops;
}

class Sampling {
 public:
  Sampling(std::span<const NodeType> node_types, std::span<const EdgeType> edge_types,
           const SampleOptions& options)
      : edge_types_(edge_types),
        options_(options),
        hops_(hops_of(node_types, edge_types)),
        is_temporal_(has_times(node_types, edge_types)) {
    if (options.latest && !is_temporal_) kSample.fail("the latest edges need a graph with times");
    options_.disjoint |= is_temporal_;
    std::int64_t seeds = 0;
    for (const NodeType& type : node_types) seeds += type.seeds ? type.seeds->numel() : 0;
    if (options_.disjoint) format_.seed_bits = bit_width(seeds);

    for (const NodeType& type : node_types) plant(type);
    for (const EdgeType& type : edge_types) {
      edges_.emplace_back(type, nodes_[type.source_type]);
    }
  }

  Sample run() {
    for (std::size_t hop = 0; hop < hops_; ++hop) {
      for (std::size_t t = 0; t < edge_types_.size(); ++t) draw(hop, t);
      for (Reached& nodes : nodes_) nodes.ends.push_back(nodes.table.size());
    }
    if (options_.induced) {
      for (std::size_t t = 0; t < edge_types_.size(); ++t) induce(t);
    }
    Sample sample;
    for (const Reached& nodes : nodes_) sample.nodes.push_back(result_of(nodes));
    for (const Followed& edges : edges_) {
      sample.edges.push_back(
          {edges.found.source, edges.found.target, edges.found.ids, edges.counts});
    }
    return sample;
  }

 private:
  void plant(const NodeType& type) {
    const auto named = [&](std::string_view argument) {
      return argument_of_type(argument, type.name);
    };
    std::optional<Array> time;
    const std::int64_t count = type.count.value_or(type.time ? type.time->numel() : kTooLarge);
    if (type.time) time = one_integer_each(kSample, named("node_time"), *type.time, count, "nodes");
    const std::int64_t limit = std::min(count, format_.node(kTooLarge));
    const Array none = Array::empty({0}, DType::int64);
    const CheckedIndex checked{kSample, named("seeds"), type.seeds.value_or(none), limit};
    const kernels::Indices seeds{checked.values};

    if (type.seed_time) {
      if (!is_temporal_) kSample.fail(named("seed_time"), " needs a graph with times");
      const Array given =
          one_integer_each(kSample, named("seed_time"), *type.seed_time, seeds.size(), "seeds");
      for (std::int64_t i = 0; i < seeds.size(); ++i)
        seed_times_.push_back(kernels::Indices{given}[i]);
    } else if (is_temporal_ && seeds) {
      if (!time) kSample.fail(named("seed_time"), " is needed, since those nodes have no times");
      for (std::int64_t i = 0; i < seeds.size(); ++i)
        seed_times_.push_back(kernels::Indices{time}[seeds[i]]);
    }

    const Scratch<std::int64_t> keys{seeds.size()};
    for (std::int64_t i = 0; i < seeds.size(); ++i) {
      keys[i] = format_.key(seeds[i], options_.disjoint ? planted_++ : 0);
    }
    nodes_.push_back(
        {limit, time, {format_.key(limit, 0), keys.data(), seeds.size()}, {seeds.size()}});
  }

  kernels::Hop hop_of(std::size_t hop, std::size_t t) const {
    const Reached& targets = nodes_[edge_types_[t].target_type];
    return {edges_[t].reader.lists(), targets.table, targets.of_hop(hop), format_,
            seed_times_.data()};
  }

  void draw(std::size_t hop, std::size_t t) {
    const auto stream = static_cast<std::int64_t>(hop * edge_types_.size() + t);
    const kernels::Draw rule{edge_types_[t].fanouts[hop], options_.replace, options_.latest,
                             kernels::Generator{options_.seed}.split(stream)};
    kernels::draw_edges(hop_of(hop, t), rule, nodes_[edge_types_[t].source_type].table,
                        edges_[t].found);
    edges_[t].end_hop();
  }

  void induce(std::size_t t) {
    edges_[t].found = {};
    edges_[t].counts.clear();
    for (std::size_t hop = 0; hop <= hops_; ++hop) {
      kernels::induce_edges(hop_of(hop, t), nodes_[edge_types_[t].source_type].table,
                            edges_[t].found);
      edges_[t].end_hop();
    }
  }

  SampledNodes result_of(const Reached& nodes) const {
    const auto part_of_keys = [&](auto part) {
      Array array = Array::empty({nodes.table.size()}, DType::int64);
      std::transform(nodes.table.keys(), nodes.table.keys() + array.numel(),
                     array.mutable_data<std::int64_t>(), part);
      return array;
    };
    const kernels::KeyFormat format = format_;
    SampledNodes result{part_of_keys([=](std::int64_t key) { return format.node(key); }), {}, {}};
    if (options_.disjoint)
      result.batch = part_of_keys([=](std::int64_t key) { return format.seed(key); });
    for (std::size_t hop = 0; hop <= hops_; ++hop)
      result.per_hop.push_back(nodes.of_hop(hop).size());
    return result;
  }

  std::span<const EdgeType> edge_types_;
  SampleOptions options_;
  std::size_t hops_;
  bool is_temporal_;
  kernels::KeyFormat format_;
  std::int64_t planted_ = 0;
  std::vector<std::int64_t> seed_times_;
  std::vector<Reached> nodes_;
  std::deque<Followed> edges_;  // which cannot be moved
};

}  // namespace

Sample sample_neighbors(std::span<const NodeType> node_types, std::span<const EdgeType> edge_types,
                        const SampleOptions& options) {
  return Sampling{node_types, edge_types, options}.run();
}

Array random_walk(const Neighborhoods& lists, const Array& starts, std::int64_t steps,
                  const WalkOptions& options) {
  const Call call{"random_walk"};
  if (steps < 0) call.fail("steps must not be negative, but is ", steps);
  for (const double parameter : {options.p, options.q}) {
    if (!std::isnormal(parameter) || parameter < 0)
      call.fail("p and q must be positive and finite");
  }
  const std::int64_t limit = options.num_nodes.value_or(kTooLarge);
  const CheckedIndex first{call, "starts", starts, limit};
  const ListsReader reader{call, {lists.indptr, lists.indices}, "", limit};

  const Array walks = Array::empty({starts.numel(), saturating_sum(steps, 1)}, DType::int64);
  walks.select(1, 0).assign(first.values);
  const double least = std::min({options.p, 1.0, options.q});
  kernels::walk(reader.lists(), {least / options.p, least, least / options.q},
                kernels::Generator{options.seed}, walks);
  reader.expect_no_flaw();
  return walks;
}

}  // namespace sprat
