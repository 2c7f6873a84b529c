#include "bindings.hpp"

namespace sprat::python {
namespace {

template <class Source>
void bind_sparse_from(nb::module_& m) {
  m.def(
      "sparse",
      [](const Source& x, std::optional<std::string_view> layout,
         std::optional<Blocksize> blocksize, std::optional<int> dense_dim,
         std::optional<DType> dtype) {
        return sparse(x, {layout ? std::optional{parse_layout(*layout)} : std::nullopt, blocksize,
                          dense_dim, dtype});
      },
      "x"_a, "layout"_a, "blocksize"_a, "dense_dim"_a, "dtype"_a, WithoutGil{});
}

template <class Result, class Source>
void bind_with_dtype(nb::module_& m, const char* name,
                     Result (*make)(const Source&, const DTypeOptions&)) {
  m.def(
      name, [make](const Source& x, std::optional<DType> dtype) { return make(x, {dtype}); }, "x"_a,
      "dtype"_a, WithoutGil{});
}

void bind_from_arrays(nb::module_& m) {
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
  bind_sparse_from<Array>(m);
  bind_sparse_from<SparseTensor>(m);
}

void bind_makers(nb::module_& m) {
  m.def(
      "zeros",
      [](const Dims& shape, std::string_view layout, DType dtype, std::optional<DType> index_dtype,
         std::optional<Blocksize> blocksize, int dense_dim) {
        return zeros(shape, {parse_layout(layout), dtype, index_dtype, blocksize, dense_dim});
      },
      "shape"_a, "layout"_a, "dtype"_a, "index_dtype"_a, "blocksize"_a, "dense_dim"_a,
      WithoutGil{});
  m.def(
      "eye",
      [](std::int64_t size, std::string_view layout, DType dtype,
         std::optional<Blocksize> blocksize) {
        return eye(size, {parse_layout(layout), dtype, blocksize});
      },
      "size"_a, "layout"_a, "dtype"_a, "blocksize"_a, WithoutGil{});
  m.def(
      "diag",
      [](const Array& values, std::int64_t offset, std::string_view layout,
         std::optional<Blocksize> blocksize) {
        return diag(values, {offset, parse_layout(layout), blocksize});
      },
      "values"_a, "offset"_a, "layout"_a, "blocksize"_a, WithoutGil{});
  bind_with_dtype(m, "zeros_like", zeros_like);
  bind_with_dtype(m, "ones_like", ones_like);
  bind_with_dtype(m, "empty_like", empty_like);
}

}  // namespace

void bind_construct(nb::module_& m) {
  bind_from_arrays(m);
  bind_makers(m);
  bind_with_dtype(m, "indptr_to_indices", indptr_to_indices);
  m.def(
      "indices_to_indptr",
      [](const Array& indices, std::int64_t size, std::optional<DType> dtype) {
        return indices_to_indptr(indices, size, {dtype});
      },
      "indices"_a, "size"_a, "dtype"_a, WithoutGil{});
}

}  // namespace sprat::python
