#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/element.hpp"
#include "dense/rows.hpp"
#include "io/calls.hpp"
#include "io/edge_list/format.hpp"
#include "io/edge_list/rows_parser.hpp"
#include "io/edge_list/rules.hpp"
#include "kernels/index/positions.hpp"
#include "kernels/index/scan.hpp"
#include "sparse/format/pattern.hpp"

namespace sprat::io {
namespace {

void check(const EdgeListOptions& options, bool renumbers) {
  if (renumbers && (options.one_based.value_or(false) || options.num_nodes || options.shape)) {
    kLoad.fail(
        "renumber gives the nodes their numbers, so it takes no one_based, num_nodes or shape");
  }
  if (options.num_nodes && (options.shape || options.bipartite == true))
    kLoad.fail("num_nodes is for one set of nodes; for any other shape, set shape alone");
  if (options.shape && (options.shape->size() != 2 || std::ranges::min(*options.shape) < 0))
    kLoad.fail("shape must be the counts of rows and columns, not ", *options.shape);
  if (options.adjacency == true && !options.columns.empty())
    kLoad.fail("adjacency reads every field as an id, so it takes no columns");
  if (options.num_nodes.value_or(0) < 0) kLoad.fail("num_nodes must not be negative");
  if (options.skip_rows < 0) kLoad.fail("skip_rows must not be negative");
  if (options.columns.size() == 1 || options.columns.size() > 3) {
    kLoad.fail("columns must be the source's, the target's and perhaps the weight's");
  }
  for (const EdgeListOptions::Column& column : options.columns) {
    const int* position = std::get_if<int>(&column);
    if (position != nullptr && (*position < 0 || *position > kLongestLine))
      kLoad.fail("there can be no column ", *position);
  }
  if (const char c = options.decimal.value_or('.'); c != '.' && c != ',')
    kLoad.fail("decimal must be a point or a comma");
  if (const char c = options.delimiter.value_or(','); is_line_end(c) || c == '"')
    kLoad.fail("the delimiter cannot be ", in_quotes({&c, 1}));
}

SparseTensor as_matrix(const Listing& listing, const Dims& shape) {
  const DType dtype = index_dtype_for(std::max(shape[0], shape[1]));
  return make_tensor({Layout::coo, shape}, {}, listing.indices.astype(dtype), listing.values,
                     Order::any);
}

Listing listing_of(const SparseTensor& matrix) { return {matrix.indices(), matrix.values()}; }

// The entries for which `keeps(p)`.
template <class Predicate>
Listing part_of(const Listing& listing, const Predicate& keeps) {
  const Array kept = kernels::positions_where(listing.size(), keeps);
  const Array indices = Array::empty({2, kept.numel()}, listing.indices.dtype());
  take_into(listing.indices, 1, kept, indices);
  return {indices, take(listing.values, kept)};
}

// Each entry off the diagonal, in the other direction too.
SparseTensor with_mirrors_added(const SparseTensor& listed) {
  const SparseTensor turned = listed.T();
  const auto is_off_diagonal = [index = kernels::Indices{listed.indices()}, n = listed.nnz()](
                                   std::int64_t p) { return index[p] != index[n + p]; };
  return as_matrix(
      joined(std::array{listing_of(listed), part_of(listing_of(turned), is_off_diagonal)}),
      listed.shape());
}

// An entry that is listed in both directions must have the same weight in both.
SparseTensor with_mirrors_merged(const SparseTensor& listed, bool has_weights,
                                 std::string_view file) {
  const SparseTensor twice = with_mirrors_added(listed.coalesce());
  SparseTensor most = twice.coalesce(Reduce::max);
  if (!has_weights) return most;

  const Array least = twice.coalesce(Reduce::min).values();
  const auto p = visit_kind(kind_of(least.dtype()), [&]<class T>(std::type_identity<T>) {
    return parallel_find(least.numel(),
                         [low = least.data<T>(), high = most.values().data<T>()](std::int64_t i) {
                           return low[i] != high[i] && low[i] == low[i];
                         });
  });
  if (!p) return most;
  const kernels::Indices index{most.indices()};
  kLoad.fail(file, ": the entry ", Dims{index[*p], index[most.nnz() + *p]},
             " has another weight in the other direction; set undirected to false, and take "
             "A + A.T or maximum(A, A.T)");
}

// Whether each entry's own row says that it is undirected. It is empty if none does.
std::vector<bool> undirected_entries(std::span<const EdgeChunk> chunks, std::int64_t entries) {
  std::vector<bool> flags;
  std::int64_t first = 0;
  for (const EdgeChunk& chunk : chunks) {
    if (!chunk.undirected.empty()) flags.resize(static_cast<std::size_t>(entries));
    for (const std::int64_t p : chunk.undirected) flags[static_cast<std::size_t>(first + p)] = true;
    first += chunk.listing.size();
  }
  return flags;
}

Dims shape_of(const NumberedEdges& edges, const Dialect& dialect) {
  if (edges.ids) return edges.shape;
  return dialect.shape.value_or(Dims{std::max(edges.shape[0], dialect.least_shape[0]),
                                     std::max(edges.shape[1], dialect.least_shape[1])});
}

}  // namespace

Renumbered read_edge_list(TextReader& reader, const LoadOptions& options, bool renumbers) {
  check(options.edges, renumbers);
  const Guess guess = guess_dialect(reader.peek(), options.edges, renumbers);
  const Dialect& dialect = guess.dialect;
  const std::string& file = reader.name();
  if (dialect.is_bipartite && (dialect.mirror != Mirror::none || dialect.type)) {
    kLoad.fail(
        file,
        ": its sources and targets are two sets, so an edge cannot go both ways; "
        "if they are one set, set bipartite to false, and otherwise set undirected to false");
  }

  for (std::int64_t line = 0; line < dialect.preamble && reader.next_line(); ++line) {}
  const auto parse = [&](Scanner& text) { return parse_rows(text, dialect, renumbers); };
  Scanner nothing{{}, {}, 0};
  std::vector<EdgeChunk> chunks{parse(nothing)};
  reader.parse_rest(
      parse, [&](EdgeChunk chunk, const Scanner& /*text*/) { chunks.push_back(std::move(chunk)); });

  NumberedEdges edges = renumbers ? renumbered(chunks, dialect.is_bipartite, file)
                                  : joined(chunks, dialect.is_bipartite);
  const bool has_weights = std::ranges::any_of(chunks, &EdgeChunk::has_weights);
  const std::vector<bool> is_undirected = undirected_entries(chunks, edges.listing.size());
  chunks.clear();
  if (edges.shape[0] == 0 && (renumbers || !dialect.shape)) {
    reader.fail(reader.peek().line_number() == 0 ? "the file is empty" : "the file has no edges",
                "; set num_nodes if that is meant");
  }
  settle(guess, edges, has_weights, file);
  if (!renumbers && !dialect.one_based && !dialect.shape && options.warn &&
      kernels::summarize(edges.listing.indices).least == 1) {
    options.warn(concat("load: ", file,
                        " has no node 0, so row and column 0 are empty; set "
                        "one_based to say whether its ids start at 1"));
  }

  Dims shape = shape_of(edges, dialect);
  if (dialect.mirror != Mirror::none) shape = Dims::filled(2, std::ranges::max(shape));
  SparseTensor matrix = as_matrix(edges.listing, shape);
  if (dialect.mirror == Mirror::added) {
    matrix = with_mirrors_added(matrix);
  } else if (dialect.mirror == Mirror::merged) {
    matrix = with_mirrors_merged(matrix, has_weights, file);
  } else if (!is_undirected.empty()) {
    const auto part = [&](bool undirected) {
      return part_of(edges.listing, [&](std::int64_t p) {
        return is_undirected[static_cast<std::size_t>(p)] == undirected;
      });
    };
    const SparseTensor both_ways =
        with_mirrors_merged(as_matrix(part(true), shape), has_weights, file);
    matrix = as_matrix(joined(std::array{part(false), listing_of(both_ways)}), shape);
  }
  return {matrix, std::move(edges.ids).value_or(NodeIds{})};
}

}  // namespace sprat::io
