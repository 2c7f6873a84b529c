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
            std::optional<std::int64_t> size, int dim, double correction,
            const std::optional<Array>& out) {
        return run(src, groups,
                   {.reduce = parse_reduce(reduce, "aggregate"),
                    .size = size,
                    .dim = dim,
                    .correction = correction,
                    .out = out});
      },
      "src"_a, "groups"_a, "reduce"_a, "size"_a, "dim"_a, "correction"_a, "out"_a, WithoutGil{});
}

template <class By>
void bind_softmax(nb::module_& m, const char* name,
                  Array (*run)(const Array&, const By&, const SoftmaxOptions&)) {
  m.def(
      name,
      [run](const Array& src, const By& groups, std::optional<std::int64_t> size, int dim) {
        return run(src, groups, {size, dim});
      },
      "src"_a, "groups"_a, "size"_a, "dim"_a, WithoutGil{});
}

template <class By>
void bind_operations(nb::module_& m) {
  bind_aggregate<By>(m, "aggregate", aggregate);
  bind_aggregate<By>(m, "aggregate_with_arg", aggregate_with_arg);
  bind_softmax<By>(m, "group_softmax", group_softmax);
  bind_softmax<By>(m, "group_log_softmax", group_log_softmax);
}

}  // namespace

void bind_groups(nb::module_& m) {
  nb::class_<Groups>(m, "Groups")
      .def_prop_ro("size", &Groups::size)
      .def_prop_ro("entries", &Groups::entries)
      .def("counts", &Groups::counts, WithoutGil{});
  m.def(
      "groups",
      [](const Array& index, std::optional<std::int64_t> size) { return Groups{index, size}; },
      "index"_a, "size"_a, WithoutGil{});
  m.def("groups_from_indptr", &Groups::from_indptr, "indptr"_a, WithoutGil{});

  bind_operations<Groups>(m);
  bind_operations<Array>(m);
}

}  // namespace sprat::python
