#include "bindings.hpp"

namespace sprat::python {
namespace {

template <class Result>
void bind_propagate(nb::module_& m, const char* name,
                    Result (*run)(const Array&, const Edges&, const PropagateOptions&)) {
  m.def(
      name,
      [run](const Array& x, const Edges& edges, std::string_view reduce,
            const std::optional<Array>& weight, std::optional<std::int64_t> size,
            const std::optional<Array>& out) {
        return run(x, edges, {parse_reduce(reduce, "propagate"), weight, size, out});
      },
      "x"_a, "edges"_a, "reduce"_a, "weight"_a, "size"_a, "out"_a, WithoutGil{});
}

}  // namespace

void bind_edges(nb::module_& m) {
  nb::class_<Edges>(m, "Edges")
      .def_prop_ro("size", &Edges::size)
      .def_prop_ro("num_sources", &Edges::num_sources)
      .def_prop_ro("num_targets", &Edges::num_targets)
      .def_prop_ro("source", &Edges::source)
      .def_prop_ro("target", &Edges::target);
  m.def(
      "edges",
      [](const Array& source, const Array& target, std::optional<std::int64_t> num_sources,
         std::optional<std::int64_t> num_targets) {
        return Edges{source, target, num_sources, num_targets};
      },
      "source"_a, "target"_a, "num_sources"_a, "num_targets"_a, WithoutGil{});

  bind_propagate(m, "propagate", propagate);
  bind_propagate(m, "propagate_with_arg", propagate_with_arg);
  m.def("edge_dot", edge_dot, "a"_a, "b"_a, "edges"_a, WithoutGil{});
}

}  // namespace sprat::python
