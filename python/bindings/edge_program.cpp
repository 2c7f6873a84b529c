#include "graph/edge_program.hpp"

#include <nanobind/stl/vector.h>

#include <array>

#include "bindings.hpp"

namespace sprat::python {
namespace {

using kernels::EdgeProgram;

std::size_t appended(EdgeProgram& program, kernels::Step step) {
  program.steps.push_back(std::move(step));
  return program.steps.size() - 1;
}

kernels::RowOf row_of(std::string_view by) {
  if (by == "index") return kernels::RowOf::index;
  if (by == "group") return kernels::RowOf::group;
  return by == "all" ? kernels::RowOf::all : kernels::RowOf::position;
}

std::string_view name_of_engine(kernels::Engine engine) {
  constexpr std::array<std::string_view, 3> kNames{"SpMM", "SDDMM", "edge program"};
  return kNames[static_cast<std::size_t>(engine)];
}

}  // namespace

void bind_edge_program(nb::module_& m) {
  static constexpr Call kCall{"an edge value"};
  nb::class_<EdgeProgram>(m, "EdgeProgram")
      .def(
          "load",
          [](EdgeProgram& self, const Array& rows, std::string_view by,
             const std::optional<Array>& index, const std::optional<Array>& columns,
             const std::optional<Array>& matrix) {
            return appended(
                self, {kernels::Opcode::load, {}, {rows, row_of(by), index, columns, matrix}});
          },
          "rows"_a, "by"_a, "index"_a, "columns"_a, "matrix"_a = nb::none())
      .def(
          "constant",
          [](EdgeProgram& self, double number) {
            return appended(self, {.opcode = kernels::Opcode::constant, .constant = number});
          },
          "number"_a)
      .def(
          "apply",
          [](EdgeProgram& self, std::string_view name, std::vector<std::size_t> inputs) {
            return appended(self, step_named(name, std::move(inputs)));
          },
          "name"_a, "inputs"_a)
      .def(
          "store",
          [](const EdgeProgram& self, const Array& out) {
            return name_of_engine(store_edges(kCall, self, out));
          },
          "out"_a, WithoutGil{})
      .def(
          "sum_features",
          [](const EdgeProgram& self, const Array& out) {
            return name_of_engine(sum_features(kCall, self, out));
          },
          "out"_a, WithoutGil{})
      .def(
          "dot_products",
          [](const EdgeProgram& self, const Array& rows, const Array& out) {
            return name_of_engine(dot_products(kCall, self, rows, out));
          },
          "rows"_a, "out"_a, WithoutGil{})
      .def(
          "weighted_sums",
          [](const EdgeProgram& self, const Array& weights, const Array& out) {
            return name_of_engine(weighted_sums(kCall, self, weights, out));
          },
          "weights"_a, "out"_a, WithoutGil{})
      .def(
          "reduce",
          [](const EdgeProgram& self, const Array& indptr, std::string_view reduce,
             const Array& out, const std::optional<Array>& initial) {
            return name_of_engine(
                reduce_edges(kCall, self, indptr, parse_reduce(reduce, "aggregate"), out, initial));
          },
          "indptr"_a, "reduce"_a, "out"_a, "initial"_a = nb::none(), WithoutGil{});
  m.def(
      "edge_program",
      [](DType dtype, std::int64_t edges, std::int64_t width) {
        return EdgeProgram{dtype, edges, width};
      },
      "dtype"_a, "edges"_a, "width"_a);
}

}  // namespace sprat::python
