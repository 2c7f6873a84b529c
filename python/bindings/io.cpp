#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "io/atomic_file.hpp"
#include "io/loaded.hpp"

namespace sprat::python {
namespace {

using Path = std::filesystem::path;

// It also lets Ctrl-C stop the work. The caller keeps `callback`, which may be None.
Progress reporting_to(nb::handle callback) {
  return [callback](double done) {
    const HeldGil gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error{};
    if (!callback.is_none()) callback(done);
  };
}

// A name's bytes need not be UTF-8.
nb::object ids_to_python(const NodeIds& ids) {
  if (const auto* numbers = std::get_if<Array>(&ids)) return nb::cast(*numbers);
  nb::list names;
  for (const std::string& name : std::get<std::vector<std::string>>(ids)) {
    names.append(nb::steal(PyUnicode_DecodeUTF8(name.data(), std::ssize(name), "surrogateescape")));
  }
  return names;
}

void bind_load(nb::module_& m) {
  nb::class_<EdgeListOptions>(m, "EdgeListOptions")
      .def(nb::init<std::optional<bool>, bool, std::optional<std::int64_t>,
                    std::vector<EdgeListOptions::Column>, std::optional<bool>, std::int64_t,
                    std::optional<char>, char, std::optional<std::string>>(),
           "one_based"_a, "undirected"_a, "num_nodes"_a, "columns"_a, "header"_a, "skip_rows"_a,
           "delimiter"_a, "decimal"_a, "comments"_a);
  m.def(
      "load_text",
      [](const Path& path, std::optional<bool> is_edge_list, std::string_view layout,
         std::optional<DType> dtype, std::optional<Blocksize> blocksize,
         const EdgeListOptions& edges, bool renumber, nb::handle progress) {
        std::string warning;
        LoadOptions options{parse_layout(layout),
                            dtype,
                            blocksize,
                            {},
                            edges,
                            reporting_to(progress),
                            [&](std::string_view text) { warning = text; }};
        if (is_edge_list)
          options.format = *is_edge_list ? Format::edge_list : Format::matrix_market;
        NodeIds ids;
        const auto loaded = [&]() -> std::variant<SparseTensor, Array> {
          const ReleasedGil released;
          if (!renumber) return load_any(path, options);
          Renumbered graph = load_renumbered(path, options);
          ids = std::move(graph.ids);
          return graph.matrix;
        }();
        return nb::make_tuple(loaded, ids_to_python(ids),
                              nb::steal(PyUnicode_DecodeFSDefault(warning.c_str())));
      },
      "path"_a, "is_edge_list"_a, "layout"_a, "dtype"_a, "blocksize"_a, "edges"_a, "renumber"_a,
      "progress"_a.none());
}

template <class Contents>
void bind_for(nb::module_& m) {
  m.def(
      "as_asked",
      [](const Contents& contents, const Path& path, std::string_view layout,
         std::optional<DType> dtype, std::optional<Blocksize> blocksize) {
        return io::as_asked(contents, path, {parse_layout(layout), dtype, blocksize});
      },
      "contents"_a, "path"_a, "layout"_a, "dtype"_a, "blocksize"_a, WithoutGil{});
  m.def(
      "save_text",
      [](const Path& path, const Contents& contents, std::string_view symmetry, bool pattern,
         nb::handle progress) {
        save(path, contents, {parse_symmetry(symmetry), pattern, reporting_to(progress)});
      },
      "path"_a, "contents"_a, "symmetry"_a, "pattern"_a, "progress"_a.none(), WithoutGil{});
}

}  // namespace

void bind_io(nb::module_& m) {
  bind_load(m);
  bind_for<SparseTensor>(m);
  bind_for<Array>(m);
  nb::class_<io::AtomicFile>(m, "AtomicFile")
      .def(nb::init<const Path&>(), "path"_a, WithoutGil{})
      .def_prop_ro("descriptor", &io::AtomicFile::descriptor)
      .def("commit", &io::AtomicFile::commit, WithoutGil{})
      .def("discard", &io::AtomicFile::discard);
}

}  // namespace sprat::python
