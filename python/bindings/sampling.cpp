#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "bindings.hpp"

namespace sprat::python {
namespace {

// The structs cross as tuples of their fields.
using MaybeArray = std::optional<Array>;
using Counts = std::vector<std::int64_t>;
using ListsFields = std::tuple<Array, Array, MaybeArray, MaybeArray, MaybeArray>;
using NodeFields =
    std::tuple<MaybeArray, std::optional<std::int64_t>, MaybeArray, MaybeArray, std::string>;
using EdgeFields = std::tuple<ListsFields, Counts, std::size_t, std::size_t, std::string>;

template <class Struct, class Fields>
Struct from_fields(const Fields& fields) {
  return std::apply([](const auto&... field) { return Struct{field...}; }, fields);
}

auto sample_by_fields(const std::vector<NodeFields>& nodes, const std::vector<EdgeFields>& edges,
                      bool replace, bool disjoint, bool induced, bool latest, std::uint64_t seed) {
  std::vector<NodeType> node_types;
  std::vector<EdgeType> edge_types;
  node_types.reserve(nodes.size());
  edge_types.reserve(edges.size());
  for (const NodeFields& fields : nodes) node_types.push_back(from_fields<NodeType>(fields));
  for (const auto& [lists, fanouts, source, target, name] : edges) {
    edge_types.push_back({from_fields<Neighborhoods>(lists), fanouts, source, target, name});
  }
  const Sample sample =
      sample_neighbors(node_types, edge_types, {replace, disjoint, induced, latest, seed});

  std::pair<std::vector<std::tuple<Array, MaybeArray, Counts>>,
            std::vector<std::tuple<Array, Array, Array, Counts>>>
      result;
  for (const SampledNodes& x : sample.nodes) result.first.emplace_back(x.ids, x.batch, x.per_hop);
  for (const SampledEdges& x : sample.edges) {
    result.second.emplace_back(x.source, x.target, x.ids, x.per_hop);
  }
  return result;
}

}  // namespace

void bind_sampling(nb::module_& m) {
  m.def(
      "neighborhoods",
      [](const Edges& edges, bool reversed, const MaybeArray& weight, const MaybeArray& time) {
        const Neighborhoods x = neighborhoods(reversed ? edges.reversed() : edges, {weight, time});
        return ListsFields{x.indptr, x.indices, x.ids, x.weight, x.time};
      },
      "edges"_a, "reversed"_a, "weight"_a, "time"_a, WithoutGil{});
  m.def("sample_neighbors", sample_by_fields, "node_types"_a, "edge_types"_a, "replace"_a,
        "disjoint"_a, "induced"_a, "latest"_a, "seed"_a, WithoutGil{});
  m.def(
      "random_walk",
      [](const Array& indptr, const Array& indices, const Array& starts, std::int64_t steps,
         double p, double q, std::optional<std::int64_t> num_nodes, std::uint64_t seed) {
        return random_walk({indptr, indices}, starts, steps, {p, q, num_nodes, seed});
      },
      "indptr"_a, "indices"_a, "starts"_a, "steps"_a, "p"_a, "q"_a, "num_nodes"_a, "seed"_a,
      WithoutGil{});
}

}  // namespace sprat::python
