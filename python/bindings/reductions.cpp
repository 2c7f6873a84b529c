#include <nanobind/stl/variant.h>

#include "bindings.hpp"

namespace sprat::python {
namespace {

void bind_dense(nb::module_& m, const char* name,
                Array (*run)(const SparseTensor&, const DenseReduceOptions&)) {
  m.def(
      name,
      [run](const SparseTensor& a, const std::optional<Dims>& dim, bool keepdim,
            std::optional<DType> dtype,
            const std::optional<Array>& out) { return run(a, {dim, keepdim, dtype, out}); },
      "a"_a, "dim"_a, "keepdim"_a, "dtype"_a, "out"_a, WithoutGil{});
}

void bind_softmax(nb::module_& m, const char* name,
                  SparseTensor (*run)(const SparseTensor&, int, const SparseOutOptions&)) {
  m.def(
      name,
      [run](const SparseTensor& a, int dim, SparseOut out) { return run(a, dim, {target(out)}); },
      "a"_a, "dim"_a, "out"_a, WithoutGil{});
}

}  // namespace

void bind_reductions(nb::module_& m) {
  m.def(
      "reduce_stored",
      [](const SparseTensor& a, std::string_view reduce, const std::optional<Dims>& dim,
         bool keepdim, std::optional<DType> dtype) {
        return reduce_stored(a, parse_reduce(reduce, "reduce_stored"), {dim, keepdim, dtype});
      },
      "a"_a, "reduce"_a, "dim"_a, "keepdim"_a, "dtype"_a, WithoutGil{});
  bind_dense(m, "sum", sum);
  bind_dense(m, "mean", mean);
  bind_dense(m, "max", max);
  bind_dense(m, "min", min);
  bind_softmax(m, "softmax", softmax);
  bind_softmax(m, "log_softmax", log_softmax);
}

}  // namespace sprat::python
