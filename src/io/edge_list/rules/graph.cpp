// The graph is as the file declares. It has two sides if the ends' names say so.
#include "io/edge_list/rules/study.hpp"

namespace sprat::io::rules {
namespace {

// Gephi's, which says of each edge whether it is undirected.
std::optional<int> type_column(const Study& study) {
  const auto is_type = [](std::string_view field) { return to_undirected(field).has_value(); };
  for (int column = 0; column < study.names.size(); ++column) {
    if (role_of(study.names[column]) == Role::label && some(study.edges(), column, is_type))
      return column;
  }
  return std::nullopt;
}

bool has_two_sides(const Study& study) {
  const Dialect& dialect = study.dialect;
  if (study.options.num_nodes) return false;
  if (study.declared.bipartite) return *study.declared.bipartite;
  if (dialect.shape) return (*dialect.shape)[0] != (*dialect.shape)[1];
  if (study.names.size() == 0 || dialect.is_adjacency) return false;
  const std::string_view source = study.names[dialect.source];
  const std::string_view target = study.names[dialect.target];
  const std::optional<Pairing> pairing = pairing_of(source, target);
  if (pairing && pairing->bipartite) return *pairing->bipartite;
  // As one set, user 1 and item 1 would be one node. Names cannot clash so.
  const bool matters =
      study.renumbers || (role_of(source) == Role::id && role_of(target) == Role::id);
  const bool goes_both_ways = dialect.mirror != Mirror::none || dialect.type;
  if (!matters || dialect.has_names || goes_both_ways) return false;
  study.place().fail("are ", in_quotes(source), " and ", in_quotes(target),
                     " two sets, each with ids of its own? Set bipartite to say whether they are");
}

}  // namespace

void choose_graph(Study& study) {
  const EdgeListOptions& options = study.options;
  const Declared& declared = study.declared;
  Dialect& dialect = study.dialect;
  dialect.shape = options.num_nodes ? Dims::filled(2, *options.num_nodes) : options.shape;
  if (!dialect.shape) dialect.shape = declared.shape;
  dialect.least_shape = declared.least_shape;
  dialect.one_based = options.one_based ? options.one_based : declared.one_based;
  dialect.mirror = declared.mirror;
  if (options.undirected == false) dialect.mirror = Mirror::none;
  if (options.undirected == true) dialect.mirror = std::max(dialect.mirror, Mirror::merged);
  if (!options.undirected && !dialect.is_adjacency) dialect.type = type_column(study);
  dialect.is_bipartite = options.bipartite ? *options.bipartite : has_two_sides(study);
}

}  // namespace sprat::io::rules
