#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "bindings.hpp"

namespace sprat::python {
namespace {

// A bound too large for int64 is as good as the largest that is not.
std::optional<std::int64_t> bound_of(nb::handle slice, const char* name) {
  const nb::object bound = slice.attr(name);
  if (bound.is_none()) return std::nullopt;
  const Py_ssize_t clamped = PyNumber_AsSsize_t(bound.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) throw nb::python_error{};
  return clamped;
}

Subscript subscript_of(nb::handle item) {
  if (item.is_none()) return NewAxis{};
  if (nb::isinstance<nb::ellipsis>(item)) return Ellipsis{};
  if (nb::isinstance<nb::slice>(item)) {
    return Slice{bound_of(item, "start"), bound_of(item, "stop"),
                 bound_of(item, "step").value_or(1)};
  }
  return nb::cast<Array>(item);
}

}  // namespace

void bind_selection(nb::module_& m) {
  m.def(
      "select_slices",
      [](const SparseTensor& a, int dim, const Array& index, SparseOut out) {
        return index_select(a, dim, index, {target(out)});
      },
      "a"_a, "dim"_a, "index"_a, "out"_a, WithoutGil{});
  m.def(
      "subscript",
      [](const SparseTensor& a, const nb::list& items) {
        std::vector<Subscript> subscripts;
        for (const nb::handle item : items) subscripts.push_back(subscript_of(item));
        const ReleasedGil released;
        return subscript(a, subscripts);
      },
      "a"_a, "items"_a);
  m.def("tril", tril, "a"_a, "offset"_a, WithoutGil{});
  m.def("triu", triu, "a"_a, "offset"_a, WithoutGil{});
  m.def("cat", cat, "tensors"_a, "dim"_a, WithoutGil{});
  m.def("stack", stack, "tensors"_a, "dim"_a, WithoutGil{});
  m.def("block_diag", block_diag, "tensors"_a, WithoutGil{});
}

}  // namespace sprat::python
