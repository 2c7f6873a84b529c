#include "numpy.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <array>
#include <memory>
#include <string_view>
#include <utility>

#include "gil.hpp"
#include "kernels/views.hpp"

namespace sprat::python {
namespace {

using Owner = std::shared_ptr<const void>;

// By `DType`. They are never released. NumPy has no complex32, and has bfloat16 only from
// ml_dtypes, which is slow to import, and so waits until that dtype is met.
std::array<PyArray_Descr*, std::tuple_size_v<detail::Elements>> descriptors{};

PyArray_Descr* descriptor_of(DType dtype) {
  PyArray_Descr*& descriptor = descriptors[static_cast<std::size_t>(dtype)];
  if (descriptor == nullptr) {
    if (dtype == DType::complex32) throw nb::type_error("NumPy has no complex32");
    if (dtype == DType::bfloat16) nb::module_::import_("ml_dtypes");
    const nb::str name{name_of(dtype).data(), name_of(dtype).size()};
    if (PyArray_DescrConverter(name.ptr(), &descriptor) == 0) throw nb::python_error{};
  }
  return descriptor;
}

// Only bfloat16 is known. Its name is read once, and its number is then enough.
std::optional<DType> user_dtype(const PyArray_Descr* given) noexcept {
  static int bfloat16_number = NPY_NOTYPE;
  if (bfloat16_number == NPY_NOTYPE) {
    const nb::str name = nb::type_name(reinterpret_cast<PyObject*>(given->typeobj));
    if (std::string_view{name.c_str()} == "ml_dtypes.bfloat16") bfloat16_number = given->type_num;
  }
  return given->type_num == bfloat16_number ? std::optional{DType::bfloat16} : std::nullopt;
}

// Holds a reference to an ndarray. The last view may die on any thread, with or without the GIL.
struct Release {
  void operator()(PyObject* array) const noexcept {
    const HeldGil gil;
    Py_DECREF(array);
  }
};

// The ndarray that `array` came from, if it is still the very same view. Null otherwise.
nb::handle origin_of(const Array& array) {
  if (std::get_deleter<Release>(array.owner()) == nullptr) return {};
  const nb::handle origin = static_cast<const PyObject*>(array.owner().get());
  const std::optional<Array> now = array_from_numpy(origin);
  const bool same = now && kernels::same_view(*now, array) && now->writable() == array.writable();
  return same ? origin : nb::handle{};
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error{};
  for (std::size_t i = 0; i < descriptors.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (dtype != DType::complex32 && dtype != DType::bfloat16) descriptor_of(dtype);
  }
}

std::optional<DType> dtype_from_numpy(nb::handle dtype) noexcept {
  if (!PyArray_DescrCheck(dtype.ptr())) return std::nullopt;
  const auto* given = reinterpret_cast<const PyArray_Descr*>(dtype.ptr());
  if (!PyArray_ISNBO(given->byteorder)) return std::nullopt;
  if (PyTypeNum_ISUSERDEF(given->type_num)) return user_dtype(given);
  // Two of C's types may have one size, as `long` has with `long long`, or on Windows with `int`.
  for (std::size_t i = 0; i < descriptors.size(); ++i) {
    const PyArray_Descr* known = descriptors[i];
    if (known != nullptr && known->type_num < NPY_USERDEF && known->kind == given->kind &&
        PyDataType_ELSIZE(known) == PyDataType_ELSIZE(given))
      return static_cast<DType>(i);
  }
  return std::nullopt;
}

nb::object dtype_to_numpy(DType dtype) {
  return nb::borrow(reinterpret_cast<PyObject*>(descriptor_of(dtype)));
}

std::optional<Array> array_from_numpy(nb::handle array) noexcept {
  if (!PyArray_Check(array.ptr())) return std::nullopt;
  auto* source = reinterpret_cast<PyArrayObject*>(array.ptr());
  const auto dtype = dtype_from_numpy(reinterpret_cast<PyObject*>(PyArray_DESCR(source)));
  if (!dtype) return std::nullopt;

  try {
    const std::int64_t bytes = size_of(*dtype);
    Dims shape;
    Dims strides;
    for (int d = 0; d < PyArray_NDIM(source); ++d) {
      shape.push_back(PyArray_DIM(source, d));
      strides.push_back(PyArray_STRIDE(source, d) / bytes);
      if (PyArray_STRIDE(source, d) % bytes != 0 && shape.back() > 1) return std::nullopt;
    }
    return Array::view(PyArray_DATA(source), *dtype, std::move(shape), std::move(strides),
                       PyArray_ISWRITEABLE(source), Owner{array.inc_ref().ptr(), Release{}});
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

nb::object array_to_numpy(const Array& array) {
  if (const nb::handle origin = origin_of(array)) return nb::borrow(origin);
  // A capsule offers no buffer, so NumPy will not let a read-only view be made writable.
  nb::capsule base{new Owner{array.owner()},
                   [](void* owner) noexcept { delete static_cast<Owner*>(owner); }};
  return numpy_view(const_cast<void*>(array.data()), array.dtype(), array.shape(), array.strides(),
                    array.writable(), std::move(base));
}

nb::object numpy_view(void* data, DType dtype, const Dims& shape, const Dims& strides,
                      bool writable, nb::object owner) {
  if (shape.size() > NPY_MAXDIMS) throw nb::value_error("NumPy cannot have so many dimensions");
  std::array<npy_intp, NPY_MAXDIMS> sizes;
  std::array<npy_intp, NPY_MAXDIMS> steps;
  for (int d = 0; d < shape.size(); ++d) {
    sizes[static_cast<std::size_t>(d)] = shape[d];
    steps[static_cast<std::size_t>(d)] = strides[d] * size_of(dtype);
  }
  auto* stolen = reinterpret_cast<PyArray_Descr*>(dtype_to_numpy(dtype).release().ptr());
  nb::object result = nb::steal(PyArray_NewFromDescr(&PyArray_Type, stolen, shape.size(),
                                                     sizes.data(), steps.data(), data,
                                                     writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  auto* view = reinterpret_cast<PyArrayObject*>(result.ptr());
  if (view == nullptr || PyArray_SetBaseObject(view, owner.release().ptr()) < 0) {
    throw nb::python_error{};
  }
  return result;
}

}  // namespace sprat::python
