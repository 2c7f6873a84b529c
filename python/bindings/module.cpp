#include <filesystem>

#include "bindings.hpp"
#include "platform/files.hpp"

namespace sprat::python {
namespace {

// nanobind knows the other standard exceptions.
void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](PyObject* type, const char* text) {
    // A message may quote a file name, which need not be UTF-8.
    PyErr_SetObject(type, nb::steal(PyUnicode_DecodeFSDefault(text)).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const DTypeError& error) {
    raise(PyExc_TypeError, error.what());
  } catch (const std::invalid_argument& error) {
    raise(PyExc_ValueError, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    const std::string name = text_of(error.path1());
    errno = error.code().default_error_condition().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, name.c_str());
  }
}

}  // namespace
}  // namespace sprat::python

NB_MODULE(_core, m) {
  using namespace sprat::python;
  m.doc() = "sprat's compiled core. Private: use the sprat package.";
  nb::set_leak_warnings(false);  // a program may well still hold a tensor when it exits
  import_numpy();
  nb::register_exception_translator(translate);
  bind_arrays(m);
  bind_runtime(m);
  bind_scatter(m);
  bind_groups(m);
  bind_edges(m);
  bind_edge_program(m);
  bind_sampling(m);
  bind_sparse(m);
  bind_construct(m);
  bind_selection(m);
  bind_elementwise(m);
  bind_reductions(m);
  bind_products(m);
  bind_gradients(m);
  bind_operators(m);
  bind_foreign_lines(m);
  bind_io(m);
}
