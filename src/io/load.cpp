#include "io/load.hpp"

#include <utility>

#include "io/calls.hpp"
#include "io/edge_list/format.hpp"
#include "io/loaded.hpp"
#include "io/matrix_market/format.hpp"
#include "platform/files.hpp"
#include "sprat/construct.hpp"

namespace sprat {
namespace io {

Loaded load_text(const Origin& origin, const LoadOptions& options, bool renumbers) {
  TextReader reader{origin, options};
  if (options.format ? options.format == Format::edge_list : !is_matrix_market(reader.peek())) {
    Renumbered graph = read_edge_list(reader, options, renumbers);
    return {as_asked(graph.matrix, origin.name, options), std::move(graph.ids)};
  }
  // These two ask for nothing that Matrix Market does not do.
  EdgeListOptions asked = options.edges;
  if (asked.undirected == false) asked.undirected.reset();
  if (asked.decimal == '.') asked.decimal.reset();
  if (renumbers || asked != EdgeListOptions{}) {
    kLoad.fail(origin.name, " is Matrix Market, which takes none of the options for edge lists");
  }
  return std::visit([&](const auto& held) { return Loaded{as_asked(held, origin.name, options)}; },
                    read_body(reader, read_header(reader)));
}

}  // namespace io

std::variant<SparseTensor, Array> load_any(const std::filesystem::path& path,
                                           const LoadOptions& options) {
  return io::load_text({path, text_of(path), options.max_bytes}, options, false).contents;
}

SparseTensor load(const std::filesystem::path& path, const LoadOptions& options) {
  const auto loaded = load_any(path, options);
  if (const auto* dense = std::get_if<Array>(&loaded)) {
    return io::as_asked(sparse(*dense, {.layout = Layout::coo}), text_of(path), options);
  }
  return std::get<SparseTensor>(loaded);
}

Renumbered load_renumbered(const std::filesystem::path& path, const LoadOptions& options) {
  io::Loaded graph = io::load_text({path, text_of(path), options.max_bytes}, options, true);
  return {std::get<SparseTensor>(graph.contents), std::move(graph.ids)};
}

}  // namespace sprat
