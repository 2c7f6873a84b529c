// Any edge program is refused by the checks, or else runs safely, and has one value in every sink.
#include "graph/edge_program.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "choices.hpp"

namespace sprat::fuzz {
namespace {

using kernels::EdgeProgram;
using kernels::Opcode;
using kernels::RowOf;

constexpr Call kCall{"fuzz"};
constexpr double kInfinity = std::numeric_limits<double>::infinity();

#define SPRAT_INPUTS(name, inputs) inputs,
constexpr std::array kInputs{SPRAT_EDGE_OPCODES(SPRAT_INPUTS)};
#undef SPRAT_INPUTS

#define SPRAT_ENUMERATOR(name) Unary::name,
constexpr std::array kUnary{SPRAT_UNARY_OPERATIONS(SPRAT_ENUMERATOR)};
#undef SPRAT_ENUMERATOR

// Now and then, one too many.
std::int64_t about(Choices& choose, std::int64_t right) {
  return right + (choose.below(64) == 63 ? 1 : 0);
}

// They take a few choices, however many there are.
Array numbers_below(Choices& choose, std::int64_t count, std::int64_t end) {
  const Array array = Array::empty({count}, DType::int64);
  const std::int64_t first = choose.below(16);
  const std::int64_t step = choose.below(16);
  for (std::int64_t i = 0; i < count; ++i)
    array.mutable_data<std::int64_t>()[i] = (first + i * step) % std::max<std::int64_t>(end, 1);
  return array;
}

Array any_index(Choices& choose, std::int64_t count, std::int64_t end) {
  const std::int64_t size = about(choose, count);
  const Array index = numbers_below(choose, size, about(choose, end));
  return index.astype(choose.one_of({DType::int64, DType::int32}));
}

Array any_rows(Choices& choose, std::int64_t rows, std::int64_t width, DType wide) {
  const DType dtype =
      wide == DType::float64 ? wide : choose.one_of({wide, DType::float16, DType::bfloat16});
  const Array values = numbers_below(choose, rows * width, 7).astype(dtype);
  return choose.flag() ? values.reshape({width, rows}).transpose(0, 1)
                       : values.reshape({rows, width});
}

kernels::Load any_load(Choices& choose, const EdgeProgram& program, std::int64_t groups) {
  const auto by = choose.one_of({RowOf::index, RowOf::position, RowOf::group, RowOf::all});
  const std::int64_t rows = by == RowOf::position ? program.edges : by == RowOf::all ? 1 : groups;
  const bool picks_columns = choose.flag();
  const std::int64_t width = picks_columns ? 1 + choose.below(9) : about(choose, program.width);
  kernels::Load load{any_rows(choose, about(choose, rows), width, program.dtype), by};
  if (choose.below(4) == 3) {
    const std::int64_t inner = choose.below(6);
    load.rows = any_rows(choose, load.rows.size(0), inner, program.dtype);
    load.matrix = any_rows(choose, about(choose, inner), width, program.dtype);
  }
  if (by == RowOf::index) load.index = any_index(choose, program.edges, rows);
  if (picks_columns) load.columns = any_index(choose, program.width, width);
  return load;
}

// The sizes lie on both sides of a vector, a tile, a block of edges and a piece of a long group.
EdgeProgram any_program(Choices& choose, std::int64_t groups) {
  EdgeProgram program{choose.one_of({DType::float32, DType::float64}),
                      choose.one_of({5, 0, 1, 16, 33, 130, 1100}),
                      choose.one_of({4, 0, 1, 3, 8, 18, 64, 70})};
  for (int s = 0, steps = 1 + choose.below(16); s < steps; ++s) {
    const int opcode = s == 0 ? choose.below(2) : choose.below(kInputs.size());
    kernels::Step& step = program.steps.emplace_back(kernels::Step{static_cast<Opcode>(opcode)});
    for (auto left = about(choose, kInputs[static_cast<std::size_t>(opcode)]); left > 0; --left)
      step.inputs.push_back(static_cast<std::size_t>(about(choose, choose.below(std::max(s, 1)))));
    if (step.opcode == Opcode::load) step.load = any_load(choose, program, groups);
    if (step.opcode == Opcode::constant) step.constant = choose.one_of({-3.0, 0.0, 0.5, kInfinity});
    if (step.opcode == Opcode::unary)
      step.unary = kUnary[static_cast<std::size_t>(choose.below(kUnary.size()))];
  }
  return program;
}

std::vector<std::int64_t> any_offsets(Choices& choose, std::int64_t groups, std::int64_t edges) {
  std::vector<std::int64_t> offsets{0};
  while (std::ssize(offsets) < groups) offsets.push_back(edges * choose.below(9) / 8);
  offsets.push_back(about(choose, edges));
  std::ranges::sort(offsets);
  return offsets;
}

Array greatest_by_group(const Array& values, const std::vector<std::int64_t>& offsets) {
  const Array wide = values.astype(DType::float64);
  const std::int64_t width = wide.size(1);
  const Array result = Array::zeros({std::ssize(offsets) - 1, width}, DType::float64);
  auto* row = result.mutable_data<double>();
  for (std::size_t g = 0; g + 1 < offsets.size(); ++g, row += width) {
    for (std::int64_t p = offsets[g]; p < offsets[g + 1]; ++p) {
      for (std::int64_t f = 0; f < width; ++f) {
        const double value = wide.data<double>()[p * width + f];
        if (p == offsets[g] || value > row[f] || std::isnan(value)) row[f] = value;
      }
    }
  }
  return result;
}

void try_program(Choices& choose) {
  const std::int64_t groups = 1 + choose.below(6);
  const EdgeProgram program = any_program(choose, groups);
  const auto offsets = any_offsets(choose, groups, program.edges);
  const Array indptr = Array::view(offsets.data(), {groups + 1});
  const auto result = [&](std::int64_t rows, std::int64_t width) {
    return Array::zeros({rows, width}, program.dtype);
  };
  const Array stored = result(program.edges, program.width);
  const Array reduced = result(groups, program.width);

  accepted([&] { sum_features(kCall, program, result(program.edges, choose.below(5))); });
  const std::int64_t thin = choose.below(7);
  const Array rows = any_rows(choose, thin, about(choose, program.width), program.dtype);
  const Array weights = any_rows(choose, about(choose, program.edges), thin, program.dtype);
  accepted([&] { dot_products(kCall, program, rows, result(program.edges, thin)); });
  accepted([&] { weighted_sums(kCall, program, weights, result(thin + 1, program.width)); });
  accepted([&] { reduce_edges(kCall, program, indptr, Reduce::sum, reduced, reduced); });
  if (accepted([&] { reduce_edges(kCall, program, indptr, Reduce::max, reduced); }) &&
      accepted([&] { store_edges(kCall, program, stored); }))
    require(same(reduced, greatest_by_group(stored, offsets)), "the sinks see the same values");
}

}  // namespace
}  // namespace sprat::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sprat::fuzz::Choices choose{{data, size}};
  sprat::fuzz::try_program(choose);
  return 0;
}
