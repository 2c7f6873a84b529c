// Method. Steps that read only one end of the edges are run once for each node, and become a load.
// What is left goes to SpMM or SDDMM if it is just that, and otherwise to the interpreter.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/thresholds.hpp"
#include "kernels/edge_program/program.hpp"
#include "kernels/edge_program/sinks.hpp"
#include "kernels/sddmm/sddmm.hpp"
#include "kernels/spmm/spmm.hpp"

namespace sprat::kernels {
namespace {

// Step `last`, and those that it needs.
EdgeProgram ending_at(const EdgeProgram& program, std::size_t last) {
  std::vector<bool> is_needed(last + 1);
  is_needed[last] = true;
  for (std::size_t s = last + 1; s-- > 0;) {
    if (!is_needed[s]) continue;
    for (const std::size_t input : program.steps[s].inputs) is_needed[input] = true;
  }
  EdgeProgram part{program.dtype, program.edges, program.width};
  std::vector<std::size_t> places(last + 1);
  for (std::size_t s = 0; s <= last; ++s) {
    if (!is_needed[s]) continue;
    places[s] = part.steps.size();
    part.steps.push_back(program.steps[s]);
    for (std::size_t& input : part.steps.back().inputs) input = places[input];
  }
  return part;
}

// What a step's value varies with: nothing, the nodes that one load reads, or each edge.
struct Dependence {
  const Load* nodes = nullptr;
  bool is_by_edge = false;

  void join(const Dependence& other) {
    is_by_edge |= other.is_by_edge;
    if (other.nodes == nullptr) return;
    if (nodes == nullptr) nodes = other.nodes;
    is_by_edge |= nodes->by != other.nodes->by || nodes->rows.size(0) != other.nodes->rows.size(0);
    if (!is_by_edge && nodes->index && other.nodes->index)
      is_by_edge = nodes->index->data() != other.nodes->index->data();
  }
};

Dependence dependence_of(const Load& load, std::int64_t edges) {
  if (load.by == RowOf::all) return {};
  return {&load, load.by == RowOf::position ||
                     !reaches(edges / std::max<std::int64_t>(load.rows.size(0), 1),
                              "hoisted_edges_per_node")};
}

Load run_on_nodes(EdgeProgram program, const Load& nodes) {
  program.edges = nodes.rows.size(0);
  for (Step& step : program.steps) {
    if (step.load.by != RowOf::all) step.load.by = RowOf::position;
  }
  const Array rows = Array::empty({program.edges, program.width}, program.dtype);
  interpret(program, {Sink::Kind::store, rows});
  return {rows, nodes.by, nodes.index};
}

EdgeProgram hoisted(const EdgeProgram& program) {
  const std::size_t count = program.steps.size();
  std::vector<Dependence> dependences(count);
  std::vector<bool> is_read_by_edge(count);
  is_read_by_edge.back() = true;
  for (std::size_t s = 0; s < count; ++s) {
    const Step& step = program.steps[s];
    if (step.opcode == Opcode::load) dependences[s] = dependence_of(step.load, program.edges);
    for (const std::size_t input : step.inputs) dependences[s].join(dependences[input]);
    if (!dependences[s].is_by_edge) continue;
    for (const std::size_t input : step.inputs) is_read_by_edge[input] = true;
  }
  EdgeProgram result = program;
  for (std::size_t s = 0; s < count; ++s) {
    const auto [nodes, is_by_edge] = dependences[s];
    if (is_read_by_edge[s] && !is_by_edge && nodes != nullptr && !program.steps[s].inputs.empty())
      result.steps[s] = {Opcode::load, {}, run_on_nodes(ending_at(program, s), *nodes)};
  }
  return ending_at(result, count - 1);
}

// A load in which each of `count` evenly spaced columns serves an equal run of features.
struct Heads {
  const std::byte* first;
  std::int64_t count;
  std::int64_t stride;  // in elements
  std::int64_t row_stride;
};

std::optional<Heads> heads_of(const EdgeProgram& program, const Step& step) {
  const Load& load = step.load;
  if (step.opcode != Opcode::load || load.rows.dtype() != program.dtype) return std::nullopt;
  if (load.matrix || (load.by != RowOf::position && load.by != RowOf::index)) return std::nullopt;
  const Indices columns = load.columns;
  const std::int64_t first = columns.map(0);
  std::int64_t run = 1;
  while (run < program.width && columns.map(run) == first) ++run;
  const std::int64_t spacing = run < program.width ? columns.map(run) - first : 0;
  if (program.width % run != 0) return std::nullopt;
  for (std::int64_t f = 0; f < program.width; ++f) {
    if (columns.map(f) != first + f / run * spacing) return std::nullopt;
  }
  const Dims& strides = load.rows.strides();
  return Heads{
      static_cast<const std::byte*>(load.rows.data()) + first * strides[1] * size_of(program.dtype),
      program.width / run, spacing * strides[1], strides[0]};
}

std::optional<ConstRows> whole_rows(const EdgeProgram& program, const Step& step) {
  const std::optional<Heads> heads = heads_of(program, step);
  if (!heads || heads->count != program.width || (heads->stride != 1 && program.width > 1))
    return std::nullopt;
  return ConstRows{heads->first, 0, heads->row_stride * size_of(program.dtype)};
}

bool is_product_of_two(const EdgeProgram& program) {
  return program.steps.size() == 3 && program.steps[2].opcode == Opcode::mul &&
         program.steps[0].inputs.empty() && program.steps[1].inputs.empty();
}

bool try_spmm(const EdgeProgram& program, const Step& x, const Step* weight, const Sink& sink) {
  const std::optional<ConstRows> rows = whole_rows(program, x);
  const std::optional<Heads> heads = weight == nullptr ? std::nullopt : heads_of(program, *weight);
  // With a weight for every feature, the interpreter is the faster.
  if (!rows || (weight != nullptr && (!heads || 4 * heads->count > program.width))) return false;
  const std::int64_t row_bytes = sink.out.strides()[0] * size_of(program.dtype);
  const auto* initial =
      static_cast<const std::byte*>(sink.initial ? sink.initial->data() : nullptr);
  spmm({.dtype = program.dtype,
        .reduce = sink.reduce,
        .groups = sink.out.size(0),
        .width = program.width,
        .offsets = sink.offsets,
        .sources = x.load.index,
        .ids = heads ? Indices{weight->load.index} : Indices{},
        .weights = heads ? Weights{heads->first, heads->row_stride, heads->stride, heads->count}
                         : Weights{},
        .x = *rows,
        .x_rows = x.load.rows.size(0),
        .epilogue = {.initial = {initial, 0, row_bytes}},
        .out = {static_cast<std::byte*>(sink.out.mutable_data()), 0, row_bytes}});
  return true;
}

bool try_sddmm(const EdgeProgram& program, const Array& out) {
  if (!is_product_of_two(program) || !out.is_contiguous()) return false;
  const Load& a = program.steps[0].load;
  const Load& b = program.steps[1].load;
  const std::optional<ConstRows> of_a = whole_rows(program, program.steps[0]);
  const std::optional<ConstRows> of_b = whole_rows(program, program.steps[1]);
  if (!of_a || !of_b || !a.index || !b.index) return false;
  sddmm({.dtype = program.dtype,
         .heads = out.size(1),
         .width = program.width / out.size(1),
         .a = {*of_a, a.index, a.rows.nbytes()},
         .b = {*of_b, b.index, b.rows.nbytes()},
         .out = out.mutable_data()});
  return true;
}

}  // namespace

Engine store_edges(const EdgeProgram& program, const Array& out) {
  interpret(hoisted(program), {Sink::Kind::store, out});
  return Engine::interpreter;
}

Engine sum_features(const EdgeProgram& program, const Array& out) {
  const EdgeProgram rest = hoisted(program);
  if (try_sddmm(rest, out)) return Engine::sddmm;
  interpret(rest, {Sink::Kind::sum_features, out});
  return Engine::interpreter;
}

Engine dot_products(const EdgeProgram& program, const Array& rows, const Array& out) {
  interpret(hoisted(program), {.kind = Sink::Kind::dot_products, .out = out, .factor = &rows});
  return Engine::interpreter;
}

Engine weighted_sums(const EdgeProgram& program, const Array& weights, const Array& out) {
  interpret(program.edges == 0 ? program : hoisted(program),
            {.kind = Sink::Kind::weighted_sums, .out = out, .factor = &weights});
  return Engine::interpreter;
}

Engine reduce_edges(const EdgeProgram& program, Indices offsets, Reduce reduce, const Array& out,
                    const std::optional<Array>& initial) {
  const EdgeProgram rest = program.edges == 0 ? program : hoisted(program);
  const Sink sink{Sink::Kind::reduce, out, offsets, reduce, initial ? &*initial : nullptr};
  const Step* steps = rest.steps.data();
  if (rest.steps.size() == 1 && try_spmm(rest, steps[0], nullptr, sink)) return Engine::spmm;
  if (is_product_of_two(rest) &&
      (try_spmm(rest, steps[0], &steps[1], sink) || try_spmm(rest, steps[1], &steps[0], sink)))
    return Engine::spmm;
  interpret(rest, sink);
  return Engine::interpreter;
}

}  // namespace sprat::kernels
