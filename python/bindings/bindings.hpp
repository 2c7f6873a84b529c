// What every area's bindings share: how sprat's types cross to Python.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "gil.hpp"
#include "numpy.hpp"
#include "sprat/sprat.hpp"

namespace sprat::python {

using namespace nb::literals;

void bind_arrays(nb::module_& m);
void bind_runtime(nb::module_& m);
void bind_scatter(nb::module_& m);
void bind_groups(nb::module_& m);
void bind_edges(nb::module_& m);
void bind_edge_program(nb::module_& m);
void bind_sampling(nb::module_& m);
void bind_sparse(nb::module_& m);
void bind_construct(nb::module_& m);
void bind_selection(nb::module_& m);
void bind_elementwise(nb::module_& m);
void bind_reductions(nb::module_& m);
void bind_products(nb::module_& m);
void bind_gradients(nb::module_& m);
void bind_operators(nb::module_& m);
void bind_foreign_lines(nb::module_& m);
void bind_io(nb::module_& m);

/// A sparse `out`. An operation changes this copy, and the package gives the result to the
/// original.
using SparseOut = std::optional<SparseTensor>;

/// The `out` of a result that is sparse only if all these operands are.
template <class... Operands>
using OutFor = std::conditional_t<(std::is_same_v<Operands, SparseTensor> && ...), SparseOut,
                                  std::optional<Array>>;

/// An `out`, as an options struct takes it.
inline SparseTensor* target(SparseOut& out) noexcept { return out ? &*out : nullptr; }
inline const std::optional<Array>& target(std::optional<Array>& out) noexcept { return out; }

/// Runs a conversion to Python where nanobind allows no exception.
template <class Convert>
nb::handle to_python(const Convert& convert) noexcept {
  try {
    return convert().release();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
  return {};
}

template <class T>
bool assign_if(std::optional<T> found, T& value) noexcept {
  if (!found) return false;
  value = *std::move(found);
  return true;
}

}  // namespace sprat::python

// NOLINTBEGIN(readability-identifier-naming): the names are nanobind's
namespace nanobind::detail {

template <>
struct type_caster<sprat::Array> {
  NB_TYPE_CASTER(sprat::Array, const_name("numpy.ndarray"))

  bool from_python(handle source, std::uint32_t, cleanup_list*) noexcept {
    return sprat::python::assign_if(sprat::python::array_from_numpy(source), value);
  }
  static handle from_cpp(const sprat::Array& array, rv_policy, cleanup_list*) noexcept {
    return sprat::python::to_python([&] { return sprat::python::array_to_numpy(array); });
  }
};

template <>
struct type_caster<sprat::DType> {
  NB_TYPE_CASTER(sprat::DType, const_name("numpy.dtype"))

  bool from_python(handle source, std::uint32_t, cleanup_list*) noexcept {
    return sprat::python::assign_if(sprat::python::dtype_from_numpy(source), value);
  }
  static handle from_cpp(sprat::DType dtype, rv_policy, cleanup_list*) noexcept {
    return sprat::python::to_python([&] { return sprat::python::dtype_to_numpy(dtype); });
  }
};

template <>
struct type_caster<sprat::Scalar> {
  NB_TYPE_CASTER(sprat::Scalar, const_name("complex"))

  bool from_python(handle source, std::uint32_t, cleanup_list*) noexcept {
    PyObject* number = source.ptr();
    if (PyBool_Check(number)) {
      value = number == Py_True;
    } else if (std::int64_t whole = 0; PyLong_Check(number) && try_cast(source, whole)) {
      value = whole;
    } else if (PyFloat_Check(number)) {
      value = PyFloat_AsDouble(number);
    } else if (PyComplex_Check(number)) {
      value = std::complex{PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)};
    } else {
      return false;
    }
    return true;
  }
};

template <>
struct type_caster<sprat::Dims> {
  NB_TYPE_CASTER(sprat::Dims, const_name("tuple[int, ...]"))

  bool from_python(handle source, std::uint32_t, cleanup_list*) noexcept {
    if (!isinstance<nanobind::tuple>(source)) return false;
    for (const handle item : borrow<nanobind::tuple>(source)) {
      std::int64_t size = 0;
      if (!try_cast(item, size)) return false;
      value.push_back(size);
    }
    return true;
  }
  static handle from_cpp(const sprat::Dims& dims, rv_policy, cleanup_list*) noexcept {
    return sprat::python::to_python([&] {
      list sizes;
      for (const std::int64_t size : dims) sizes.append(size);
      return nanobind::tuple{sizes};
    });
  }
};

template <>
struct type_caster<sprat::WithArg> {
  NB_TYPE_CASTER(sprat::WithArg, const_name("tuple[numpy.ndarray, numpy.ndarray]"))

  static handle from_cpp(const sprat::WithArg& result, rv_policy, cleanup_list*) noexcept {
    return sprat::python::to_python([&] { return make_tuple(result.values, result.arg); });
  }
};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
