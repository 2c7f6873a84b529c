#include "sprat/edge_values.hpp"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "core/element.hpp"
#include "graph/edge_list.hpp"
#include "graph/edge_program.hpp"
#include "kernels/index/tabulate.hpp"

namespace sprat {

struct EdgeFormula {
  enum class Place : std::uint8_t { none, source, target, edge };

  kernels::Step step;
  std::vector<std::shared_ptr<const EdgeFormula>> inputs = {};
  Place place = Place::none;  // of a load
  // A number has none of these.
  std::optional<Edges> edges = {};
  DType dtype = DType::float32;
  std::int64_t width = 1;
  // The rows of any operand at each end.
  std::optional<std::int64_t> sources = {};
  std::optional<std::int64_t> targets = {};
  int depth = 0;
};

namespace {

using Place = EdgeFormula::Place;

// A formula is walked, and freed, by recursion.
constexpr int kDeepestFormula = 1000;

EdgeValue loaded(const Call& call, const Array& x, const Edges& edges, Place place) {
  if (x.ndim() != 1) call.expect_ndim("x", x, 2);
  call.expect_floating("an edge value", x.dtype());
  const Array rows = x.ndim() == 1 ? x.reshape({x.size(0), 1}) : x;
  EdgeFormula formula{
      {kernels::Opcode::load, {}, {rows}}, {}, place, edges, x.dtype(), rows.size(1)};
  if (place == Place::edge) {
    call.expect_size("x", x, 0, edges.size(), "edges");
  } else {
    (place == Place::source ? edges.list().source : edges.list().target)
        .expect_rows(call, "x", x.size(0));
    (place == Place::source ? formula.sources : formula.targets) = x.size(0);
  }
  return EdgeValue{std::make_shared<const EdgeFormula>(std::move(formula))};
}

EdgeValue applied(std::string_view name, std::initializer_list<EdgeValue> operands) {
  const Call call{name};
  EdgeFormula formula{step_named(name, {})};
  for (const EdgeValue& operand : operands) {
    const EdgeFormula& input = *formula.inputs.emplace_back(operand.formula());
    formula.depth = std::max(formula.depth, input.depth + 1);
    if (!input.edges) continue;
    if (!formula.edges) {
      formula.edges = input.edges;
      formula.dtype = input.dtype;
      formula.width = input.width;
    }
    if (&formula.edges->list() != &input.edges->list())
      call.fail("the operands are on other edges");
    if (formula.dtype != input.dtype)
      call.fail<DTypeError>("the operands are ", formula.dtype, " and ", input.dtype);
    const auto [narrow, wide] = std::minmax({formula.width, input.width});
    if (narrow != wide && (narrow == 0 || wide % narrow != 0))
      call.fail("widths ", narrow, " and ", wide, " do not broadcast");
    formula.width = wide;
    if (input.sources) formula.sources = input.sources;
    if (input.targets) formula.targets = input.targets;
  }
  if (formula.depth > kDeepestFormula)
    call.fail("a formula may be ", kDeepestFormula, " steps deep");
  return EdgeValue{std::make_shared<const EdgeFormula>(std::move(formula))};
}

const Edges& edges_of(const Call& call, const EdgeValue& value) {
  const std::optional<Edges>& edges = value.formula()->edges;
  if (!edges) call.fail("the value is a number, which has no edges");
  return *edges;
}

// Writes a formula out as steps, for edges that are in their own order or are sorted by target.
class Lowering {
 public:
  Lowering(const Call& call, const EdgeValue& value, std::optional<std::int64_t> targets = {})
      : list_(edges_of(call, value).list()),
        targets_(targets),
        program_{wide_dtype(value.formula()->dtype), list_.source.nodes.values.numel(),
                 value.formula()->width} {
    place_of(*value.formula());
  }

  const kernels::EdgeProgram& program() const { return program_; }

 private:
  std::size_t place_of(const EdgeFormula& formula) {
    if (const auto found = places_.find(&formula); found != places_.end()) return found->second;
    kernels::Step step = formula.step;
    for (const auto& input : formula.inputs) step.inputs.push_back(place_of(*input));
    if (formula.place != Place::none) step.load = load_of(formula.step.load.rows, formula.place);
    program_.steps.push_back(std::move(step));
    return places_[&formula] = program_.steps.size() - 1;
  }

  kernels::Load load_of(const Array& rows, Place place) const {
    kernels::Load load{rows};
    if (rows.size(1) != program_.width) {
      const std::int64_t run = program_.width / rows.size(1);
      load.columns = kernels::tabulate(program_.width, DType::int64,
                                       [run](std::int64_t f) { return f / run; });
    }
    if (place == Place::source) {
      load.index = targets_ ? list_.sources_by_target() : list_.source.nodes.values;
    } else if (place == Place::edge) {
      if (targets_) load.index = list_.by_target.grouped().order;
    } else if (targets_) {
      load.by = kernels::RowOf::group;
    } else {
      load.index = list_.target.nodes.values;
    }
    if (load.index) load.by = kernels::RowOf::index;
    return load;
  }

  const EdgeList& list_;
  std::optional<std::int64_t> targets_;
  kernels::EdgeProgram program_;
  std::unordered_map<const EdgeFormula*, std::size_t> places_;
};

// Divides each row by its count of edges, if it has any.
void divide_by_counts(const Call& call, const Array& sums, const Array& offsets) {
  using enum kernels::Opcode;
  const std::int64_t rows = sums.size(0);
  const kernels::Indices offset = offsets;
  const Array counts = kernels::tabulate(rows, DType::int64, [&](std::int64_t g) {
    return std::max<std::int64_t>(offset[g + 1] - offset[g], 1);
  });
  const Array divisors = counts.astype(sums.dtype()).reshape({rows, 1}).expand(sums.shape());
  store_edges(call,
              {sums.dtype(),
               rows,
               sums.size(1),
               {{load, {}, {sums}}, {load, {}, {divisors}}, {div, {0, 1}}}},
              sums);
}

}  // namespace

EdgeValue::EdgeValue(double number)
    : formula_(std::make_shared<const EdgeFormula>(
          EdgeFormula{{.opcode = kernels::Opcode::constant, .constant = number}})) {}

EdgeValue at_source(const Array& x, const Edges& edges) {
  return loaded(Call{"at_source"}, x, edges, Place::source);
}

EdgeValue at_target(const Array& x, const Edges& edges) {
  return loaded(Call{"at_target"}, x, edges, Place::target);
}

EdgeValue at_edge(const Array& x, const Edges& edges) {
  return loaded(Call{"at_edge"}, x, edges, Place::edge);
}

EdgeValue operator+(const EdgeValue& a, const EdgeValue& b) { return applied("add", {a, b}); }
EdgeValue operator-(const EdgeValue& a, const EdgeValue& b) { return applied("sub", {a, b}); }
EdgeValue operator*(const EdgeValue& a, const EdgeValue& b) { return applied("mul", {a, b}); }
EdgeValue operator/(const EdgeValue& a, const EdgeValue& b) { return applied("div", {a, b}); }
EdgeValue operator<(const EdgeValue& a, const EdgeValue& b) { return applied("less", {a, b}); }
EdgeValue maximum(const EdgeValue& a, const EdgeValue& b) { return applied("maximum", {a, b}); }
EdgeValue minimum(const EdgeValue& a, const EdgeValue& b) { return applied("minimum", {a, b}); }
EdgeValue exp(const EdgeValue& x) { return applied("exp", {x}); }
EdgeValue log(const EdgeValue& x) { return applied("log", {x}); }
EdgeValue sigmoid(const EdgeValue& x) { return applied("sigmoid", {x}); }
EdgeValue unary(Unary operation, const EdgeValue& x) { return applied(name_of(operation), {x}); }

EdgeValue where(const EdgeValue& condition, const EdgeValue& a, const EdgeValue& b) {
  return applied("where", {condition, a, b});
}

Array aggregate(const EdgeValue& value, const Edges& edges, const EdgeAggregateOptions& options) {
  const Call call{"aggregate"};
  const EdgeFormula& formula = *value.formula();
  const EdgeList& list = edges.list();
  if (&edges_of(call, value).list() != &list) call.fail("the value is on other edges");
  const std::int64_t rows = options.size.value_or(list.target.given_size.value_or(
      formula.targets.value_or(formula.sources.value_or(list.target.nodes.size))));
  call.expect_shape({rows});
  list.target.expect_rows(call, "the result", rows);
  if (formula.targets && *formula.targets != rows)
    call.fail("the result has ", rows, " rows, but an operand at the targets has ",
              *formula.targets);

  const bool is_mean = options.reduce == Reduce::mean;
  const Array offsets = list.offsets_for(rows);
  const Array out = Array::empty({rows, formula.width}, wide_dtype(formula.dtype));
  reduce_edges(call, Lowering{call, value, rows}.program(), offsets,
               is_mean ? Reduce::sum : options.reduce, out);
  if (is_mean) divide_by_counts(call, out, offsets);
  return out.astype(formula.dtype);
}

Array sum_features(const EdgeValue& value, std::int64_t heads) {
  const Call call{"sum_features"};
  const Lowering lowering{call, value};
  call.expect_shape({heads});
  const Array out = Array::empty({lowering.program().edges, heads}, lowering.program().dtype);
  sum_features(call, lowering.program(), out);
  return out.astype(value.formula()->dtype);
}

Array compute(const EdgeValue& value) {
  const Call call{"compute"};
  const Lowering lowering{call, value};
  Array out =
      Array::empty({lowering.program().edges, value.formula()->width}, value.formula()->dtype);
  store_edges(call, lowering.program(), out);
  return out;
}

}  // namespace sprat
