#include "bindings.hpp"

namespace sprat::python {
namespace {

using Out = std::optional<Array>;

void bind_gather(nb::module_& m, const char* name,
                 Array (*run)(const Array&, int, const Array&, const OutOptions&)) {
  m.def(
      name,
      [run](const Array& x, int dim, const Array& index, const Out& out) {
        return run(x, dim, index, {out});
      },
      "x"_a, "dim"_a, "index"_a, "out"_a, WithoutGil{});
}

void bind_plain_scatter(nb::module_& m, const char* name,
                        Array (*run)(const Array&, int, const Array&, const Source&,
                                     const OutOptions&)) {
  m.def(
      name,
      [run](const Array& x, int dim, const Array& index, const Array& src, const Out& out) {
        return run(x, dim, index, src, {out});
      },
      "x"_a, "dim"_a, "index"_a, "src"_a, "out"_a, WithoutGil{});
}

}  // namespace

void bind_scatter(nb::module_& m) {
  bind_gather(m, "gather", gather);
  bind_gather(m, "index_select", index_select);
  bind_plain_scatter(m, "scatter", scatter);
  bind_plain_scatter(m, "scatter_add", scatter_add);
  m.def(
      "scatter_reduce",
      [](const Array& x, int dim, const Array& index, const Array& src, const Out& out,
         std::string_view reduce, bool include_self) {
        return scatter_reduce(x, dim, index, src, parse_reduce(reduce, "scatter_reduce"),
                              {include_self, out});
      },
      "x"_a, "dim"_a, "index"_a, "src"_a, "out"_a, "reduce"_a, "include_self"_a, WithoutGil{});
}

}  // namespace sprat::python
