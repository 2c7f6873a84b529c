// Arrays and dtypes to and from NumPy, without copies.
//
// This uses NumPy's C API, since neither DLPack nor the buffer protocol carries its bfloat16.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "sprat/array.hpp"

namespace sprat::python {

namespace nb = nanobind;

void import_numpy();

/// Nothing, unless `dtype` is a NumPy dtype that sprat has, in native byte order.
std::optional<DType> dtype_from_numpy(nb::handle dtype) noexcept;
nb::object dtype_to_numpy(DType dtype);

/// A view that keeps `array` alive. Nothing, unless that is an aligned ndarray of such a dtype.
std::optional<Array> array_from_numpy(nb::handle array) noexcept;
/// A view that keeps `array`'s owner alive, or the ndarray that it came from, as for `out`.
nb::object array_to_numpy(const Array& array);
/// An ndarray on memory that `owner` keeps alive. The strides count elements.
nb::object numpy_view(void* data, DType dtype, const Dims& shape, const Dims& strides,
                      bool writable, nb::object owner);

}  // namespace sprat::python
