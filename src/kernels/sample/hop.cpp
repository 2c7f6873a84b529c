// Method. One pass counts what each node will get, and a second writes it in its place. A node's
// generator is split off by its number, so no draw depends on the threads. The second pass chooses
// positions first and reads them in a flat loop afterwards, so that its cache misses overlap. Only
// the numbering of the sources is serial.
#include "kernels/sample/hop.hpp"

#include <algorithm>
#include <vector>

#include "core/memory.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/sample/chooser.hpp"

namespace sprat::kernels {
namespace {

// What a node or an edge costs here, most of it a cache miss, in items of a light loop.
constexpr std::int64_t kCost = 8;

struct Appended {
  std::int64_t* source;
  std::int64_t* target;
  std::int64_t* ids;
};

Appended append(FoundEdges& edges, std::int64_t more) {
  const auto grow = [more](Array& array) {
    const Array before = array;
    if (more > 0) {
      array = Array::empty({saturating_sum(before.numel(), more)}, DType::int64);
      std::copy_n(before.data<std::int64_t>(), before.numel(), array.mutable_data<std::int64_t>());
    }
    return array.mutable_data<std::int64_t>() + before.numel();
  };
  return {grow(edges.source), grow(edges.target), grow(edges.ids)};
}

// The part of its list that the `i`th node of the frontier may see.
Range visible(const Hop& hop, std::int64_t i) noexcept {
  const std::int64_t key = hop.targets.keys()[hop.frontier.begin + i];
  const Range list = hop.lists.of(hop.format.node(key));
  return hop.lists.times ? hop.lists.until(list, hop.seed_times[hop.format.seed(key)]) : list;
}

// Where the results of each of that many nodes start, from `count(i)`.
template <class Count>
Scratch<std::int64_t> starts_of(std::int64_t nodes, std::int64_t grain, const Count& count) {
  Scratch<std::int64_t> starts{nodes + 1};
  starts[0] = 0;
  parallel_ranges(nodes, grain, [&](Range range) {
    for (std::int64_t i = range.begin; i < range.end; ++i) starts[i + 1] = count(i);
  });
  prefix_sums(starts.data(), nodes + 1);
  return starts;
}

// From the positions in `out.ids` to the edges' ids, and the keys of their sources.
void read_edges(const Hop& hop, Appended out, Range edges) noexcept {
  const Lists& lists = hop.lists;
  const KeyFormat format = hop.format;
  const std::int64_t* const keys = hop.targets.keys();
  for (std::int64_t e = edges.begin; e < edges.end; ++e) {
    const std::int64_t p = out.ids[e];
    const std::int64_t seed = format.seed(keys[out.target[e]]);
    if (lists.times && lists.time(p) > hop.seed_times[seed]) lists.note(Flaw::time, p);
    out.source[e] = format.key(lists.neighbor(p), seed);
    out.ids[e] = lists.ids.map(p);
  }
}

}  // namespace

void draw_edges(const Hop& hop, const Draw& draw, NodeTable& sources, FoundEdges& out) {
  const std::int64_t nodes = draw.fanout == 0 ? 0 : hop.frontier.size();
  const std::int64_t fanout = draw.fanout < 0 ? kTooLarge : draw.fanout;
  const bool replace = draw.replace && draw.fanout > 0;
  const Lists& lists = hop.lists;

  const Scratch<Range> choices{nodes};
  const auto starts = starts_of(nodes, kLightGrain / kCost, [&](std::int64_t i) {
    Range list = visible(hop, i);
    if (draw.latest && lists.times) list.begin = list.end - std::min(list.size(), fanout);
    choices[i] = list;
    const std::int64_t count = Chooser::count_drawable(lists, list);
    return replace && count > 0 ? fanout : std::min(count, fanout);
  });
  const std::int64_t edges = starts[nodes];
  if (edges == 0) return;
  const Appended found = append(out, edges);

  std::int64_t longest = 0;
  for (std::int64_t i = 0; i < nodes; ++i) longest = std::max(longest, choices[i].size());
  const std::int64_t tasks = std::min(nodes, task_count(edges, kLightGrain / kCost));
  const std::int64_t workers = worker_count(tasks);
  std::vector<Chooser> choosers;
  choosers.reserve(static_cast<std::size_t>(workers));
  for (std::int64_t w = 0; w < workers; ++w) choosers.emplace_back(lists, replace, fanout, longest);

  parallel_workers(workers, tasks, [&](std::int64_t worker, std::int64_t task) {
    const Chooser& chooser = choosers[static_cast<std::size_t>(worker)];
    const Range share = share_of(nodes, tasks, task);
    for (std::int64_t i = share.begin; i < share.end; ++i) {
      const std::int64_t count = starts[i + 1] - starts[i];
      chooser.choose(choices[i], count, draw.generator.split(i), found.ids + starts[i]);
      std::fill_n(found.target + starts[i], count, hop.frontier.begin + i);
    }
    read_edges(hop, found, {starts[share.begin], starts[share.end]});
  });
  if (!lists.flaw()) sources.renumber(found.source, edges);
}

void induce_edges(const Hop& hop, const NodeTable& sources, FoundEdges& out) {
  const auto each_edge = [&](std::int64_t i, const auto& body) {
    const std::int64_t seed = hop.format.seed(hop.targets.keys()[hop.frontier.begin + i]);
    const Range list = visible(hop, i);
    for (std::int64_t p = list.begin; p < list.end; ++p) {
      const std::int64_t source = sources.find(hop.format.key(hop.lists.neighbor(p), seed));
      if (source == NodeTable::kAbsent) continue;
      if (hop.lists.times && hop.lists.time(p) > hop.seed_times[seed])
        hop.lists.note(Flaw::time, p);
      body(p, source);
    }
  };

  const std::int64_t nodes = hop.frontier.size();
  constexpr std::int64_t kGrain = kLightGrain / (kCost * 16);  // for lists of about 16
  const auto starts = starts_of(nodes, kGrain, [&](std::int64_t i) {
    std::int64_t count = 0;
    each_edge(i, [&](std::int64_t /*p*/, std::int64_t /*source*/) { ++count; });
    return count;
  });
  const Appended found = append(out, starts[nodes]);
  parallel_ranges(nodes, kGrain, [&](Range range) {
    std::int64_t e = starts[range.begin];
    for (std::int64_t i = range.begin; i < range.end; ++i) {
      each_edge(i, [&](std::int64_t p, std::int64_t source) {
        found.source[e] = source;
        found.target[e] = hop.frontier.begin + i;
        found.ids[e++] = hop.lists.ids.map(p);
      });
    }
  });
}

}  // namespace sprat::kernels
