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

}  // namespace sprat::python
