#include "bindings.hpp"

namespace sprat::python {
namespace {

template <class A, class B>
void bind_pairing(nb::module_& m) {
  using Out = OutFor<A, B>;
  const auto bind = [&](const char* name, auto run) {
    m.def(name, run, "a"_a, "b"_a, "out"_a, WithoutGil{});
  };
  bind("mul", [](const A& a, const B& b, SparseOut out) { return mul(a, b, {target(out)}); });
  bind("maximum", [](const A& a, const B& b, Out out) { return maximum(a, b, {target(out)}); });
  bind("minimum", [](const A& a, const B& b, Out out) { return minimum(a, b, {target(out)}); });

  const auto bind_scaled = [&](const char* name, auto run) {
    m.def(name, run, "a"_a, "b"_a, "out"_a, "alpha"_a, WithoutGil{});
  };
  bind_scaled("add", [](const A& a, const B& b, Out out, Scalar alpha) {
    return add(a, b, {alpha, target(out)});
  });
  bind_scaled("sub", [](const A& a, const B& b, Out out, Scalar alpha) {
    return sub(a, b, {alpha, target(out)});
  });
}

void bind_with_number(nb::module_& m, const char* name,
                      SparseTensor (*run)(const SparseTensor&, Scalar, const SparseOutOptions&)) {
  m.def(
      name,
      [run](const SparseTensor& a, Scalar b, SparseOut out) { return run(a, b, {target(out)}); },
      "a"_a, "b"_a, "out"_a, WithoutGil{});
}

template <class X>
void bind_sparse_mask(nb::module_& m) {
  m.def(
      "sparse_mask",
      [](const X& x, const SparseTensor& mask, SparseOut out) {
        return sparse_mask(x, mask, {target(out)});
      },
      "x"_a, "mask"_a, "out"_a, WithoutGil{});
}

}  // namespace

void bind_elementwise(nb::module_& m) {
  m.def(
      "unary",
      [](std::string_view name, const SparseTensor& a, SparseOut out) {
        return unary(parse_unary(name), a, {target(out)});
      },
      "name"_a, "a"_a, "out"_a, WithoutGil{});
  m.def(
      "threshold_backward",
      [](const SparseTensor& grad, const SparseTensor& a, Scalar threshold, SparseOut out) {
        return threshold_backward(grad, a, threshold, {target(out)});
      },
      "grad"_a, "a"_a, "threshold"_a, "out"_a, WithoutGil{});
  bind_pairing<SparseTensor, SparseTensor>(m);
  bind_pairing<SparseTensor, Array>(m);
  bind_pairing<Array, SparseTensor>(m);
  bind_with_number(m, "div", div);
  bind_with_number(m, "pow", pow);
  bind_sparse_mask<Array>(m);
  bind_sparse_mask<SparseTensor>(m);
  m.def(
      "mask_projection",
      [](const SparseTensor& a, const SparseTensor& mask, bool accumulate_matches, SparseOut out) {
        return mask_projection(a, mask, {accumulate_matches, target(out)});
      },
      "a"_a, "mask"_a, "accumulate_matches"_a, "out"_a, WithoutGil{});
}

}  // namespace sprat::python
