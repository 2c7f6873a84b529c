#include "ops/operators.hpp"

#include <nanobind/stl/pair.h>

#include <array>

#include "bindings.hpp"
#include "graph/grouping.hpp"

namespace sprat::python {
namespace {

using Optional = std::optional<Array>;
using Parts = std::array<Optional, 8>;

operators::Graph graph_of(const Parts& p) {
  return {p[0], p[1], {p[2], p[3], p[4]}, {p[5], p[6], p[7]}};
}

// PyTorch has no read-only tensors. Its layer keeps these out of users' reach instead.
Array unlocked(const Array& array) {
  return Array::view(array.data(), array.dtype(), array.shape(), array.strides(), true,
                     std::make_shared<Array>(array));
}

}  // namespace

void bind_operators(nb::module_& m) {
  m.def("unlocked", unlocked, "array"_a);
  m.def(
      "checked_index",
      [](std::string_view call, std::string_view argument, const Array& index,
         std::optional<std::int64_t> size) {
        const CheckedIndex own = CheckedIndex{Call{call}, argument, index, size}.owned();
        return std::pair{unlocked(own.values), own.size};
      },
      "call"_a, "argument"_a, "index"_a, "size"_a, WithoutGil{});
  m.def(
      "same_indices",
      [](const Array& a, const Array& b) {
        const Call call{"same_indices"};
        return kernels::same_indices(as_indices(call, "a", a), as_indices(call, "b", b));
      },
      "a"_a, "b"_a, WithoutGil{});
  m.def(
      "sort_index",
      [](const Array& index, std::int64_t size) {
        const kernels::Grouped sorted = operators::sort_index(index, size);
        return std::pair{sorted.offsets, sorted.order};
      },
      "index"_a, "size"_a, WithoutGil{});
  m.def(
      "parts_of_groups",
      [](const Groups& groups) {
        const Grouping& grouping = groups.grouping();
        const kernels::Grouped& sorted = grouping.grouped();
        return std::array{grouping.given_index(), Optional{sorted.offsets}, sorted.order};
      },
      "groups"_a);
  m.def("expand_indptr", operators::expand_indptr, "indptr"_a, "out"_a, WithoutGil{});
  m.def("select_or_zero", operators::select_or_zero, "x"_a, "dim"_a, "index"_a, "out"_a,
        WithoutGil{});
  m.def(
      "spmm",
      [](const Array& x, const Optional& weight, int dim, std::string_view reduce,
         const Parts& graph, const Array& out, const Optional& arg) {
        operators::spmm(x, weight, dim, parse_reduce(reduce, "spmm"), graph_of(graph), out, arg);
      },
      "x"_a, "weight"_a, "dim"_a, "reduce"_a, "graph"_a, "out"_a, "arg"_a, WithoutGil{});
  m.def(
      "sddmm",
      [](const Array& a, const Array& b, const Parts& graph, const Array& out) {
        operators::sddmm(a, b, graph_of(graph), out);
      },
      "a"_a, "b"_a, "graph"_a, "out"_a, WithoutGil{});
  m.def(
      "spmm_vjp",
      [](const Array& grad, const Array& x, const Optional& weight, std::string_view reduce,
         const Optional& arg, const Parts& graph, const Optional& of_x, const Optional& of_weight) {
        operators::spmm_vjp(
            {grad, x, weight, parse_reduce(reduce, "spmm_vjp"), arg, of_x, of_weight},
            graph_of(graph));
      },
      "grad"_a, "x"_a, "weight"_a, "reduce"_a, "arg"_a, "graph"_a, "of_x"_a, "of_weight"_a,
      WithoutGil{});
  m.def(
      "segment_softmax",
      [](const Array& x, int dim, bool is_log, const Parts& graph) {
        return operators::segment_softmax(x, dim, is_log, graph_of(graph));
      },
      "x"_a, "dim"_a, "is_log"_a, "graph"_a, WithoutGil{});
  m.def(
      "other_products",
      [](const Array& x, int dim, const Parts& graph) {
        return operators::other_products(x, dim, graph_of(graph));
      },
      "x"_a, "dim"_a, "graph"_a, WithoutGil{});
}

}  // namespace sprat::python
