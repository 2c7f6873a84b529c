#include <utility>

#include "io/calls.hpp"
#include "io/edge_list/format.hpp"
#include "io/loaded.hpp"
#include "io/matrix_market/format.hpp"
#include "sprat/construct.hpp"
#include "sprat/io.hpp"

namespace sprat {
namespace {

bool holds_edges(const io::TextReader& reader, const LoadOptions& options, bool renumbers) {
  if (options.format ? options.format == Format::edge_list : !io::is_matrix_market(reader.peek()))
    return true;
  if (renumbers || options.edges != EdgeListOptions{}) {
    io::kLoad.fail(reader.path(),
                   " is Matrix Market, which takes none of the options for edge lists");
  }
  return false;
}

}  // namespace

std::variant<SparseTensor, Array> load_any(const std::filesystem::path& path,
                                           const LoadOptions& options) {
  io::TextReader reader{path, options.progress};
  const auto contents = holds_edges(reader, options, false)
                            ? io::read_edge_list(reader, options, false).matrix
                            : io::read_body(reader, io::read_header(reader));
  if (const auto* dense = std::get_if<Array>(&contents)) return io::as_asked(*dense, path, options);
  return io::as_asked(std::get<SparseTensor>(contents), path, options);
}

SparseTensor load(const std::filesystem::path& path, const LoadOptions& options) {
  const auto loaded = load_any(path, options);
  if (const auto* dense = std::get_if<Array>(&loaded)) {
    return io::as_asked(sparse(*dense, {.layout = Layout::coo}), path, options);
  }
  return std::get<SparseTensor>(loaded);
}

Renumbered load_renumbered(const std::filesystem::path& path, const LoadOptions& options) {
  io::TextReader reader{path, options.progress};
  holds_edges(reader, options, true);
  Renumbered graph = io::read_edge_list(reader, options, true);
  return {io::as_asked(graph.matrix, path, options), std::move(graph.ids)};
}

}  // namespace sprat
