#include "bindings.hpp"

namespace sprat::python {
namespace {

template <class Result>
void bind_matmul(nb::module_& m, const char* name,
                 Result (*run)(const SparseTensor&, const Array&, const MatmulOptions&)) {
  m.def(
      name,
      [run](const SparseTensor& a, const Array& b, std::string_view reduce,
            const std::optional<Array>& out) {
        return run(a, b, {parse_reduce(reduce, "matmul"), out});
      },
      "a"_a, "b"_a, "reduce"_a, "out"_a, WithoutGil{});
}

}  // namespace

void bind_math(nb::module_& m) {
  bind_matmul(m, "matmul", matmul);
  bind_matmul(m, "matmul_with_arg", matmul_with_arg);
}

}  // namespace sprat::python
