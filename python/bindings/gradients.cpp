#include <nanobind/stl/pair.h>

#include "bindings.hpp"

namespace sprat::python {
namespace {

constexpr Ties ties_if(bool share) { return share ? Ties::share : Ties::first; }

}  // namespace

void bind_gradients(nb::module_& m) {
  m.def(
      "matmul_backward",
      [](const Array& grad, const SparseTensor& a, const Array& b, std::string_view reduce,
         const std::optional<Array>& arg, bool share, bool needs_a, bool needs_b) {
        const MatmulGradients gradients = matmul_backward(
            grad, a, b,
            {parse_reduce(reduce, "matmul_backward"), arg, needs_a, needs_b, ties_if(share)});
        return std::pair{gradients.a, gradients.b};
      },
      "grad"_a, "a"_a, "b"_a, "reduce"_a, "arg"_a, "share"_a, "needs_a"_a, "needs_b"_a,
      WithoutGil{});
}

}  // namespace sprat::python
