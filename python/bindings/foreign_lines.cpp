#include "ops/foreign_lines.hpp"

#include <nanobind/stl/tuple.h>

#include <tuple>

#include "bindings.hpp"

namespace sprat::python {
namespace {

using LineParts = std::tuple<Array, Array, Array, std::int64_t>;

foreign::Lines lines_of(const LineParts& parts) {
  const auto& [indptr, indices, values, extent] = parts;
  return {indptr, indices, values, extent};
}

LineParts parts_of(const foreign::Lines& a) { return {a.indptr, a.indices, a.values, a.extent}; }

}  // namespace

void bind_foreign_lines(nb::module_& m) {
  m.def(
      "lines_are_canonical", [](const LineParts& a) { return foreign::is_canonical(lines_of(a)); },
      "a"_a, WithoutGil{});
  m.def(
      "transposed_spmv",
      [](const LineParts& a, const Array& x, const Array& out) {
        foreign::transposed_spmv(lines_of(a), x, out);
      },
      "a"_a, "x"_a, "out"_a, WithoutGil{});
  m.def(
      "multiply_lines",
      [](const LineParts& a, const LineParts& b) {
        return parts_of(foreign::multiply(lines_of(a), lines_of(b)));
      },
      "a"_a, "b"_a, WithoutGil{});
  m.def(
      "transpose_lines",
      [](const LineParts& a) { return parts_of(foreign::transpose(lines_of(a))); }, "a"_a,
      WithoutGil{});
  m.def(
      "select_lines",
      [](const LineParts& a, const Array& lines) {
        return parts_of(foreign::select(lines_of(a), lines));
      },
      "a"_a, "lines"_a, WithoutGil{});
  m.def("sort_lines", [](const LineParts& a) { foreign::sort(lines_of(a)); }, "a"_a, WithoutGil{});
}

}  // namespace sprat::python
