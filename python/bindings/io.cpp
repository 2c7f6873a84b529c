#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/variant.h>

#include "bindings.hpp"

namespace sprat::python {

void bind_io(nb::module_& m) {
  m.def(
      "load",
      [](const std::filesystem::path& path, std::string_view layout, std::optional<DType> dtype) {
        return load_any(path, {parse_layout(layout), dtype});
      },
      "path"_a, "layout"_a, "dtype"_a, WithoutGil{});
}

}  // namespace sprat::python
