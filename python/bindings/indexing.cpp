#include "bindings.hpp"

namespace sprat::python {
namespace {

// `By` is `Groups`, or the `Array` of an index.
template <class By, class Result>
void bind_aggregate(nb::module_& m, const char* name,
                    Result (*run)(const Array&, const By&, const AggregateOptions&)) {
  m.def(
      name,
      [run](const Array& src, const By& groups, std::string_view reduce,
            std::optional<std::int64_t> size, int dim, const std::optional<Array>& out) {
        return run(src, groups,
                   {.reduce = parse_reduce(reduce), .size = size, .dim = dim, .out = out});
      },
      "src"_a, "groups"_a, "reduce"_a, "size"_a, "dim"_a, "out"_a, WithoutGil{});
}

}  // namespace

void bind_indexing(nb::module_& m) {
  nb::class_<Groups>(m, "Groups")
      .def_prop_ro("size", &Groups::size)
      .def_prop_ro("entries", &Groups::entries)
      .def("counts", &Groups::counts, WithoutGil{});
  m.def(
      "groups",
      [](const Array& index, std::optional<std::int64_t> size) { return Groups{index, size}; },
      "index"_a, "size"_a, WithoutGil{});

  bind_aggregate<Groups>(m, "aggregate", aggregate);
  bind_aggregate<Array>(m, "aggregate", aggregate);
  bind_aggregate<Groups>(m, "aggregate_with_arg", aggregate_with_arg);
  bind_aggregate<Array>(m, "aggregate_with_arg", aggregate_with_arg);
}

}  // namespace sprat::python
