#include "bindings.hpp"

namespace sprat::python {
namespace {

void bind_by_dense(nb::module_& m) {
  m.def(
      "matmul",
      [](const SparseTensor& a, const Array& b, std::string_view reduce,
         const std::optional<Array>& out) {
        return matmul(a, b, {parse_reduce(reduce, "matmul"), out});
      },
      "a"_a, "b"_a, "reduce"_a, "out"_a, WithoutGil{});
  m.def(
      "matmul_with_arg",
      [](const SparseTensor& a, const Array& b, std::string_view reduce,
         const std::optional<Array>& out, DType arg_dtype) {
        return matmul_with_arg(a, b, {parse_reduce(reduce, "matmul"), out, arg_dtype});
      },
      "a"_a, "b"_a, "reduce"_a, "out"_a, "arg_dtype"_a = DType::int64, WithoutGil{});
}

template <class A>
void bind_by_sparse(nb::module_& m) {
  m.def(
      "matmul_by_sparse",
      [](const A& a, const SparseTensor& b, OutFor<A> out) { return matmul(a, b, {target(out)}); },
      "a"_a, "b"_a, "out"_a, WithoutGil{});
}

void bind_in_part(nb::module_& m) {
  m.def(
      "matmul_largest",
      [](const SparseTensor& a, const SparseTensor& b, std::optional<std::int64_t> top_k,
         std::optional<Scalar> threshold,
         SparseOut out) { return matmul_largest(a, b, {top_k, threshold, target(out)}); },
      "a"_a, "b"_a, "top_k"_a, "threshold"_a, "out"_a, WithoutGil{});
  m.def(
      "matmul_masked",
      [](const SparseTensor& a, const SparseTensor& b, const SparseTensor& mask, SparseOut out) {
        return matmul_masked(a, b, mask, {target(out)});
      },
      "a"_a, "b"_a, "mask"_a, "out"_a, WithoutGil{});
}

template <class A, class B, class... C>
void bind_addmm(nb::module_& m) {
  (m.def(
       "addmm",
       [](const C& c, const A& a, const B& b, Scalar beta, Scalar alpha, OutFor<A, B, C> out) {
         return addmm(c, a, b, {beta, alpha, target(out)});
       },
       "c"_a, "a"_a, "b"_a, "beta"_a, "alpha"_a, "out"_a, WithoutGil{}),
   ...);
}

template <class Operand>
void bind_sampled(nb::module_& m) {
  m.def(
      "sampled_addmm",
      [](const SparseTensor& c, const Operand& a, const Operand& b, Scalar beta, Scalar alpha,
         SparseOut out) { return sampled_addmm(c, a, b, {beta, alpha, target(out)}); },
      "c"_a, "a"_a, "b"_a, "beta"_a, "alpha"_a, "out"_a, WithoutGil{});
}

}  // namespace

void bind_products(nb::module_& m) {
  bind_by_dense(m);
  bind_by_sparse<Array>(m);
  bind_by_sparse<SparseTensor>(m);
  bind_in_part(m);
  bind_addmm<SparseTensor, Array, Array, SparseTensor>(m);
  bind_addmm<Array, SparseTensor, Array, SparseTensor>(m);
  bind_addmm<SparseTensor, SparseTensor, Array, SparseTensor>(m);
  bind_sampled<Array>(m);
  bind_sampled<SparseTensor>(m);
}

}  // namespace sprat::python
