#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <utility>

#include "bindings.hpp"
#include "platform/pages.hpp"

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
  m.def(
      "view_at",
      [](std::uintptr_t address, DType dtype, const Dims& shape, const Dims& strides,
         nb::object owner) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it is how PyTorch gives a tensor's memory
        void* data = reinterpret_cast<void*>(address);
        return numpy_view(data, dtype, shape, strides, true, std::move(owner));
      },
      "address"_a, "dtype"_a, "shape"_a, "strides"_a, "owner"_a);
  m.def("empty", &Array::empty, "shape"_a, "dtype"_a);
  m.def("bfloat16_from_dlpack", bfloat16_from_dlpack, "source"_a);
}

}  // namespace sprat::python
