#include <nanobind/ndarray.h>

#include <memory>

#include "bindings.hpp"
#include "core/memory.hpp"

namespace sprat::python {
namespace {

using Foreign = nb::ndarray<nb::ro, nb::device::cpu>;

// NumPy's own `from_dlpack` serves every other dtype.
std::optional<Array> bfloat16_from_dlpack(nb::handle source) {
  constexpr nb::dlpack::dtype kBFloat16{static_cast<std::uint8_t>(nb::dlpack::dtype_code::Bfloat),
                                        16, 1};
  auto foreign = std::make_shared<Foreign>();
  if (!nb::try_cast(source, *foreign, false) || foreign->dtype() != kBFloat16) return std::nullopt;
  nb::ndarray<nb::device::cpu> unless_read_only;
  const bool writable = nb::try_cast(source, unless_read_only, false);
  return Array::view(foreign->data(), DType::bfloat16,
                     Dims{std::span{foreign->shape_ptr(), foreign->ndim()}},
                     Dims{std::span{foreign->stride_ptr(), foreign->ndim()}}, writable, foreign);
}

}  // namespace

void bind_arrays(nb::module_& m) {
  m.def(
      "has_dtype", [](nb::handle dtype) { return dtype_from_numpy(dtype).has_value(); }, "dtype"_a);
  m.def(
      "can_view", [](nb::handle array) { return array_from_numpy(array).has_value(); }, "array"_a);
  m.def(
      "advise_huge_pages",
      [](const Array& fresh) { advise_huge_pages(fresh.mutable_data(), fresh.nbytes()); },
      "fresh"_a);
  m.def("bfloat16_from_dlpack", bfloat16_from_dlpack, "source"_a);
}

}  // namespace sprat::python
