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

// A number gives a sparse result too.
template <class B>
void bind_compare(nb::module_& m) {
  using Out = std::conditional_t<std::is_same_v<B, Array>, std::optional<Array>, SparseOut>;
  m.def(
      "compare",
      [](Comparison how, const SparseTensor& a, const B& b, Out out) {
        return compare(how, a, b, {target(out)});
      },
      "how"_a, "a"_a, "b"_a, "out"_a, WithoutGil{});
}

template <class Result, class Options>
void bind_with_number(nb::module_& m, const char* name,
                      Result (*run)(const SparseTensor&, Scalar, const Options&)) {
  m.def(
      name,
      [run](const SparseTensor& a, Scalar b, OutFor<Result> out) {
        return run(a, b, {target(out)});
      },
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
  m.def(
      "div",
      [](const SparseTensor& a, const Array& b, SparseOut out) { return div(a, b, {target(out)}); },
      "a"_a, "b"_a, "out"_a, WithoutGil{});
  bind_with_number<SparseTensor, SparseOutOptions>(m, "mul", mul);
  bind_with_number<SparseTensor, SparseOutOptions>(m, "div", div);
  bind_with_number<SparseTensor, SparseOutOptions>(m, "pow", pow);
  bind_with_number<Array, OutOptions>(m, "maximum", maximum);
  bind_with_number<Array, OutOptions>(m, "minimum", minimum);
  m.def("promote", promote, "a"_a, "b"_a);

  nb::enum_<Comparison>(m, "Comparison")
      .value("eq", Comparison::eq)
      .value("ne", Comparison::ne)
      .value("lt", Comparison::lt)
      .value("le", Comparison::le)
      .value("gt", Comparison::gt)
      .value("ge", Comparison::ge);
  bind_compare<SparseTensor>(m);
  bind_compare<Array>(m);
  bind_compare<Scalar>(m);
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
