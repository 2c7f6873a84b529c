#include <nanobind/stl/array.h>

#include "bindings.hpp"

namespace sprat::python {
namespace {

void bind_tensor(nb::module_& m) {
  nb::class_<SparseTensor>(m, "SparseTensor")
      .def_prop_ro("shape", &SparseTensor::shape)
      .def_prop_ro("batch_dim", &SparseTensor::batch_dim)
      .def_prop_ro("sparse_dim", &SparseTensor::sparse_dim)
      .def_prop_ro("dense_dim", &SparseTensor::dense_dim)
      .def_prop_ro("nnz", &SparseTensor::nnz)
      .def_prop_ro("nbytes", &SparseTensor::nbytes)
      .def_prop_ro("dtype", &SparseTensor::dtype)
      .def_prop_ro("index_dtype", &SparseTensor::index_dtype)
      .def_prop_ro("layout", [](const SparseTensor& self) { return name_of(self.layout()); })
      .def_prop_ro("blocksize", &SparseTensor::blocksize)
      .def_prop_ro("indptr", &SparseTensor::indptr)
      .def_prop_ro("indices", &SparseTensor::indices)
      .def_prop_ro("values", &SparseTensor::values)
      .def("is_coalesced", &SparseTensor::is_coalesced, WithoutGil{})
      .def("with_values", &SparseTensor::with_values, "values"_a)
      .def(
          "to",
          [](const SparseTensor& self, std::string_view layout) {
            return self.to(parse_layout(layout));
          },
          "layout"_a, WithoutGil{})
      .def("astype", &SparseTensor::astype, "dtype"_a, WithoutGil{})
      .def("coalesce", &SparseTensor::coalesce, WithoutGil{})
      .def("to_dense", &SparseTensor::to_dense, WithoutGil{})
      .def("transposed", &SparseTensor::T, WithoutGil{})
      .def(
          "index_select",
          [](const SparseTensor& self, int dim, const Array& index,
             std::optional<SparseTensor> out) {
            return index_select(self, dim, index, {out ? &*out : nullptr});
          },
          "dim"_a, "index"_a, "out"_a, WithoutGil{})
      .def("validate", &SparseTensor::validate, WithoutGil{});
}

}  // namespace

void bind_sparse(nb::module_& m) {
  bind_tensor(m);
  m.def(
      "compressed",
      [](std::string_view layout, const Array& indptr, const Array& indices, const Array& values,
         const std::optional<Dims>& shape, std::optional<DType> dtype, bool check, bool borrow,
         bool canonicalize) {
        return compressed(parse_layout(layout), indptr, indices, values,
                          {shape, dtype, check, borrow, canonicalize});
      },
      "layout"_a, "indptr"_a, "indices"_a, "values"_a, "shape"_a, "dtype"_a, "check"_a, "borrow"_a,
      "canonicalize"_a, WithoutGil{});
  m.def(
      "coo",
      [](const Array& indices, const Array& values, const std::optional<Dims>& shape,
         std::optional<DType> dtype,
         bool check) { return coo(indices, values, {shape, dtype, check}); },
      "indices"_a, "values"_a, "shape"_a, "dtype"_a, "check"_a, WithoutGil{});
  m.def(
      "sparse",
      [](const Array& dense, std::string_view layout, int dense_dim, std::optional<DType> dtype) {
        return sparse(dense, {parse_layout(layout), dense_dim, dtype});
      },
      "dense"_a, "layout"_a, "dense_dim"_a, "dtype"_a, WithoutGil{});
}

}  // namespace sprat::python
