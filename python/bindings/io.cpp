#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "io/atomic_file.hpp"
#include "io/load.hpp"
#include "io/loaded.hpp"
#include "platform/files.hpp"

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

struct IdsToPython {
  nb::object operator()(const Array& numbers) const { return nb::cast(numbers); }
  nb::object operator()(const std::vector<std::string>& names) const { return nb::cast(names); }
  nb::object operator()(const TwoSides& sides) const {
    return nb::make_tuple(std::visit(*this, sides.rows), std::visit(*this, sides.columns));
  }
};

void bind_load(nb::module_& m) {
  using Flag = std::optional<bool>;
  nb::class_<EdgeListOptions>(m, "EdgeListOptions")
      .def(nb::init<Flag, Flag, std::optional<std::int64_t>, std::vector<EdgeListOptions::Column>,
                    Flag, std::int64_t, std::optional<char>, std::optional<char>,
                    std::optional<std::string>, Flag, std::optional<Dims>, Flag>(),
           "one_based"_a, "undirected"_a, "num_nodes"_a, "columns"_a, "header"_a, "skip_rows"_a,
           "delimiter"_a, "decimal"_a, "comments"_a, "bipartite"_a, "shape"_a, "adjacency"_a);
  m.def(
      "expect_within_limit",
      [](const Path& name, std::int64_t packed, std::int64_t unpacked,
         std::optional<std::int64_t> max_bytes) {
        return io::Origin{name, text_of(name), max_bytes}.expect_within_limit(packed, unpacked);
      },
      "name"_a, "packed"_a, "unpacked"_a, "max_bytes"_a);
  m.def(
      "load_text",
      [](const Path& path, const Path& name, std::optional<std::int64_t> max_bytes,
         std::optional<std::string> encoding, Flag is_edge_list, std::string_view layout,
         std::optional<DType> dtype, std::optional<Blocksize> blocksize,
         const EdgeListOptions& edges, bool renumber, nb::handle progress) {
        std::string warning;
        LoadOptions options{.layout = parse_layout(layout),
                            .dtype = dtype,
                            .blocksize = blocksize,
                            .edges = edges,
                            .progress = reporting_to(progress),
                            .warn = [&](std::string_view text) { warning = text; },
                            .encoding = std::move(encoding)};
        if (is_edge_list)
          options.format = *is_edge_list ? Format::edge_list : Format::matrix_market;
        const io::Loaded loaded = [&] {
          const ReleasedGil released;
          return io::load_text({path, text_of(name), max_bytes}, options, renumber);
        }();
        return nb::make_tuple(loaded.contents, std::visit(IdsToPython{}, loaded.ids),
                              nb::steal(PyUnicode_DecodeFSDefault(warning.c_str())));
      },
      "path"_a, "name"_a, "max_bytes"_a, "encoding"_a, "is_edge_list"_a, "layout"_a, "dtype"_a,
      "blocksize"_a, "edges"_a, "renumber"_a, "progress"_a.none());
}

template <class Contents>
void bind_for(nb::module_& m) {
  m.def(
      "as_asked",
      [](const Contents& contents, const Path& path, std::string_view layout,
         std::optional<DType> dtype, std::optional<Blocksize> blocksize) {
        return io::as_asked(contents, text_of(path), {parse_layout(layout), dtype, blocksize});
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
