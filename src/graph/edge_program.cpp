#include "graph/edge_program.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/element.hpp"
#include "dense/output.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/map/unary.hpp"

namespace sprat {
namespace {

using kernels::EdgeProgram;
using kernels::Engine;
using kernels::Opcode;
using kernels::RowOf;

struct OpcodeForm {
  std::string_view name;
  std::size_t inputs;
};

#define SPRAT_FORM(name, inputs) {#name, inputs},
constexpr auto kOpcodes = std::to_array<OpcodeForm>({SPRAT_EDGE_OPCODES(SPRAT_FORM)});
#undef SPRAT_FORM

kernels::IndexSummary summary_of(const Call& call, std::string_view name, const Array& index,
                                 std::int64_t count) {
  if ((index.dtype() != DType::int32 && index.dtype() != DType::int64) || !index.is_contiguous())
    call.fail(name, " must be contiguous int32 or int64");
  if (index.shape() != Dims{count}) call.fail(name, " must have shape ", Dims{count});
  return kernels::summarize(index);
}

// A matrix in a product, which must have that size along `dim`.
void check_factor(const Call& call, const EdgeProgram& program, std::string_view name,
                  const Array& factor, int dim, std::int64_t size) {
  call.expect_ndim(name, factor, 2);
  if (factor.dtype() != program.dtype)
    call.fail<DTypeError>(name, " must be ", program.dtype, ", not ", factor.dtype());
  if (factor.size(dim) != size)
    call.fail(name, " must have ", size, " along dimension ", dim, ", not shape ", factor.shape());
}

// `groups` is -1 in a sink that has none.
void check_load(const Call& call, const EdgeProgram& program, const kernels::Load& load,
                std::int64_t groups) {
  call.expect_ndim("an operand", load.rows, 2);
  if (wide_dtype(load.rows.dtype()) != program.dtype)
    call.fail<DTypeError>("an operand is ", load.rows.dtype(), ", but another is ", program.dtype);
  const std::int64_t rows = load.rows.size(0);
  if (load.matrix) {
    check_factor(call, program, "a matrix", *load.matrix, 0, load.rows.size(1));
    if (load.rows.dtype() != program.dtype) call.fail<DTypeError>("a matrix needs wide rows");
  }
  const std::int64_t width = load.matrix.value_or(load.rows).size(1);
  const bool has_columns =
      load.columns ? summary_of(call, "columns", *load.columns, program.width).within(width)
                   : width == program.width;
  if (load.index.has_value() != (load.by == RowOf::index)) call.fail("an operand's index is amiss");
  const bool has_rows = load.index
                            ? summary_of(call, "index", *load.index, program.edges).within(rows)
                        : load.by == RowOf::position ? rows == program.edges
                                                     : rows == (load.by == RowOf::all ? 1 : groups);
  if (!has_rows || !has_columns)
    call.fail<std::out_of_range>("the edges reach outside an operand of shape ", load.rows.shape());
}

void check_program(const Call& call, const EdgeProgram& program, std::int64_t groups = -1) {
  if (program.dtype != DType::float32 && program.dtype != DType::float64)
    call.fail<DTypeError>("edge values need floating point, not ", program.dtype);
  if (program.steps.empty()) call.fail("the program has no steps");
  for (std::size_t s = 0; s < program.steps.size(); ++s) {
    const kernels::Step& step = program.steps[s];
    const OpcodeForm& form = kOpcodes[static_cast<std::size_t>(step.opcode)];
    if (step.inputs.size() != form.inputs ||
        std::ranges::any_of(step.inputs, [&](std::size_t input) { return input >= s; }))
      call.fail(form.name, " takes ", form.inputs, " earlier steps");
    const bool rounds = step.opcode == Opcode::float16 || step.opcode == Opcode::bfloat16;
    if ((rounds && program.dtype != DType::float32) ||
        (step.opcode == Opcode::unary && kernels::map_run(step.unary, program.dtype) == nullptr))
      call.fail<DTypeError>("step ", s, " does not keep ", program.dtype);
    if (step.opcode == Opcode::load) check_load(call, program, step.load, groups);
  }
}

// Whether it has any elements.
bool check_result(const Call& call, const Array& out, const Dims& shape, DType dtype) {
  if (out.shape() != shape || out.dtype() != dtype)
    call.fail("the result must be ", dtype, " of shape ", shape);
  expect_writable(call, "the result", out);
  if (out.numel() > 0 && shape[1] > 1 && out.strides()[1] != 1)
    call.fail("the result's rows must be contiguous");
  return out.numel() > 0;
}

}  // namespace

kernels::Step step_named(std::string_view name, std::vector<std::size_t> inputs) {
  const auto place = std::ranges::find(kOpcodes, name, &OpcodeForm::name) - kOpcodes.begin();
  if (place < std::ssize(kOpcodes)) return {static_cast<Opcode>(place), std::move(inputs)};
  return {.opcode = Opcode::unary, .inputs = std::move(inputs), .unary = parse_unary(name)};
}

Engine store_edges(const Call& call, const EdgeProgram& program, const Array& out) {
  check_program(call, program);
  const DType dtype = wide_dtype(out.dtype()) == program.dtype ? out.dtype() : program.dtype;
  if (!check_result(call, out, {program.edges, program.width}, dtype)) return Engine::interpreter;
  return kernels::store_edges(program, out);
}

Engine sum_features(const Call& call, const EdgeProgram& program, const Array& out) {
  check_program(call, program);
  call.expect_ndim("the result", out, 2);
  const std::int64_t heads = out.size(1);
  if (heads == 0 || program.width == 0 || program.width % heads != 0)
    call.fail(program.width, " features cannot be shared among ", heads, " heads");
  if (!check_result(call, out, {program.edges, heads}, program.dtype)) return Engine::interpreter;
  return kernels::sum_features(program, out);
}

Engine dot_products(const Call& call, const EdgeProgram& program, const Array& rows,
                    const Array& out) {
  check_program(call, program);
  check_factor(call, program, "rows", rows, 1, program.width);
  if (program.width == 0) call.fail("a dot product needs features");
  if (!check_result(call, out, {program.edges, rows.size(0)}, program.dtype))
    return Engine::interpreter;
  return kernels::dot_products(program, rows.contiguous(), out);
}

Engine weighted_sums(const Call& call, const EdgeProgram& program, const Array& weights,
                     const Array& out) {
  check_program(call, program);
  check_factor(call, program, "weights", weights, 0, program.edges);
  if (!check_result(call, out, {weights.size(1) + 1, program.width}, program.dtype))
    return Engine::interpreter;
  return kernels::weighted_sums(program, weights, out);
}

Engine reduce_edges(const Call& call, const EdgeProgram& program, const Array& indptr,
                    Reduce reduce, const Array& out, const std::optional<Array>& initial) {
  const std::int64_t groups = indptr.numel() - 1;
  const kernels::IndexSummary offsets = summary_of(call, "indptr", indptr, indptr.numel());
  if (!offsets.sorted() || offsets.least != 0 || offsets.greatest != program.edges)
    call.fail("indptr must rise from 0 to ", program.edges);
  if (reduce == Reduce::mean || is_statistic(reduce))
    call.fail("an edge value has no ", name_of(reduce), "; compute it first");
  check_program(call, program, groups);
  if (!check_result(call, out, {groups, program.width}, program.dtype)) return Engine::interpreter;
  if (initial && (reduce != Reduce::sum || initial->dtype() != out.dtype() ||
                  initial->shape() != out.shape() || initial->strides() != out.strides()))
    call.fail("only a sum has initial rows, and they are laid out as its result is");
  return kernels::reduce_edges(program, indptr, reduce, out, initial);
}

}  // namespace sprat
