// The sparse tensor. A member that changes one is bound to work on a copy, which it returns, so
// that no other thread can see a tensor half changed.
#include "bindings.hpp"

namespace sprat::python {
namespace {

using Class = nb::class_<SparseTensor>;

void bind_facts(Class& tensor) {
  tensor.def_prop_ro("shape", &SparseTensor::shape)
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
      .def("crow_indices", &SparseTensor::crow_indices, WithoutGil{})
      .def("col_indices", &SparseTensor::col_indices, WithoutGil{})
      .def("ccol_indices", &SparseTensor::ccol_indices, WithoutGil{})
      .def("row_indices", &SparseTensor::row_indices, WithoutGil{})
      .def("is_coalesced", &SparseTensor::is_coalesced, WithoutGil{})
      .def("validate", &SparseTensor::validate, WithoutGil{})
      .def("spy", &SparseTensor::spy, "rows"_a, "columns"_a, WithoutGil{});
}

void bind_conversions(Class& tensor) {
  tensor.def("with_values", &SparseTensor::with_values, "values"_a)
      .def("shares_pattern", &SparseTensor::shares_pattern, "other"_a)
      .def(
          "to",
          [](const SparseTensor& self, std::string_view layout,
             std::optional<Blocksize> blocksize) {
            return self.to(parse_layout(layout), blocksize);
          },
          "layout"_a, "blocksize"_a, WithoutGil{})
      .def("astype", &SparseTensor::astype, "dtype"_a, "index_dtype"_a, WithoutGil{})
      .def(
          "coalesce",
          [](const SparseTensor& self, std::string_view reduce) {
            return self.coalesce(parse_reduce(reduce, "coalesce"));
          },
          "reduce"_a, WithoutGil{})
      .def("drop_zeros", &SparseTensor::drop_zeros, WithoutGil{})
      .def("to_dense", &SparseTensor::to_dense, WithoutGil{})
      .def("copy", &SparseTensor::copy, WithoutGil{});
}

// `member`, as a function from a tensor to the changed one.
template <class... Arguments>
auto changing(SparseTensor& (SparseTensor::*member)(Arguments...)) {
  return [member](const SparseTensor& self, Arguments... arguments) -> SparseTensor {
    SparseTensor changed = self;
    return (changed.*member)(arguments...);
  };
}

void bind_changes(Class& tensor) {
  tensor.def("copy_", changing(&SparseTensor::copy_), "other"_a, WithoutGil{})
      .def("resize_", changing(&SparseTensor::resize_), "shape"_a, WithoutGil{})
      .def("fill_", changing(&SparseTensor::fill_), "value"_a, WithoutGil{})
      .def("normal_", changing(&SparseTensor::normal_), "mean"_a, "std"_a, "seed"_a, WithoutGil{})
      .def("zero_", changing(&SparseTensor::zero_), WithoutGil{});
}

void bind_parts(Class& tensor) {
  tensor.def("transposed", &SparseTensor::T, WithoutGil{})
      .def("transpose", &SparseTensor::transpose, "dim0"_a, "dim1"_a, WithoutGil{})
      .def(
          "select",
          [](const SparseTensor& self, int dim, std::int64_t position, std::optional<bool> copy) {
            if (!copy) return self.select(dim, position);
            return self.select(dim, position, *copy ? Copy::always : Copy::never);
          },
          "dim"_a, "position"_a, "copy"_a, WithoutGil{})
      .def("diagonal", &SparseTensor::diagonal, "offset"_a, WithoutGil{});
}

}  // namespace

void bind_sparse(nb::module_& m) {
  Class tensor{m, "SparseTensor"};
  bind_facts(tensor);
  bind_conversions(tensor);
  bind_changes(tensor);
  bind_parts(tensor);
}

}  // namespace sprat::python
