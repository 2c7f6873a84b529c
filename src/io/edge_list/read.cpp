#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/element.hpp"
#include "io/calls.hpp"
#include "io/edge_list/format.hpp"
#include "io/edge_list/rows_parser.hpp"
#include "kernels/index_scan.hpp"
#include "sparse/pattern.hpp"

namespace sprat::io {
namespace {

void check(const EdgeListOptions& options, bool renumbers) {
  if (renumbers && (options.one_based.value_or(false) || options.num_nodes)) {
    kLoad.fail(
        "renumber gives the nodes their numbers, so it takes neither one_based nor num_nodes");
  }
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
  if (options.decimal != '.' && options.decimal != ',')
    kLoad.fail("decimal must be a point or a comma");
  if (const char c = options.delimiter.value_or(','); is_line_end(c) || c == '"')
    kLoad.fail("the delimiter cannot be ", in_quotes({&c, 1}));
}

// The row that was taken for the first edge, for when the rest show that it may be none.
struct FirstRow {
  std::int64_t line = 0;
  std::string text;

  [[noreturn]] void fail(const TextReader& reader, std::string_view what_else) const {
    Scanner{reader.path(), {}, line}.fail(in_quotes(text), " may be an edge or ", what_else,
                                          "; set header to say whether to pass over it");
  }
};

// Many files start with the count of their nodes, and end that line with the count of their edges.
bool starts_with_sizes(const Listing& listing, const FirstRow& first, char delimiter) {
  const std::int64_t edges = listing.size() - 1;
  const Row row{first.text, delimiter};
  if (edges < 3 || to_integer(row[row.size() - 1]) != edges) return false;
  const auto holds = [&](int side, int field) {
    const Array others = listing.indices.select(0, side).narrow(0, 1, edges);
    return kernels::summarize(others).greatest <= to_integer(row[field]);
  };
  return holds(0, 0) && holds(1, row.size() == 3 ? 1 : 0);
}

// The names of a header are the first two, and are not used again.
bool starts_with_titles(const NumberedEdges& edges) {
  if (!std::holds_alternative<std::vector<std::string>>(edges.ids) || edges.listing.size() < 2)
    return false;
  const auto least = [&](int side) {
    return kernels::summarize(
               edges.listing.indices.select(0, side).narrow(0, 1, edges.listing.size() - 1))
        .least;
  };
  return std::min(least(0), least(1)) >= 2;
}

SparseTensor as_matrix(const Listing& listing, const Dims& shape) {
  const DType dtype = index_dtype_for(std::max(shape[0], shape[1]));
  return make_tensor({Layout::coo, shape}, {}, listing.indices.astype(dtype), listing.values,
                     Order::any);
}

SparseTensor both_ways(const TextReader& reader, const SparseTensor& listed, bool is_weighted) {
  const SparseTensor forward = listed.coalesce();
  const SparseTensor backward = forward.T();
  const std::array parts{Listing{forward.indices(), forward.values()},
                         Listing{backward.indices(), backward.values()}};
  const SparseTensor twice = as_matrix(joined(parts), listed.shape());
  SparseTensor most = twice.coalesce(Reduce::max);
  if (!is_weighted) return most;

  const Array least = twice.coalesce(Reduce::min).values();
  const auto p = visit_kind(kind_of(least.dtype()), [&]<class T>(std::type_identity<T>) {
    return parallel_find(least.numel(),
                         [low = least.data<T>(), high = most.values().data<T>()](std::int64_t i) {
                           return low[i] != high[i] && low[i] == low[i];
                         });
  });
  if (!p) return most;
  const kernels::Indices index{most.indices()};
  kLoad.fail(reader.path(), ": the entry ", Dims{index[*p], index[most.nnz() + *p]},
             " has another weight in the other direction; load the file without undirected, and "
             "take A + A.T or maximum(A, A.T)");
}

}  // namespace

Renumbered read_edge_list(TextReader& reader, const LoadOptions& options, bool renumbers) {
  const EdgeListOptions& how = options.edges;
  check(how, renumbers);
  const Dialect dialect = find_dialect(reader.peek(), how, renumbers);
  for (std::int64_t line = 0; line < dialect.preamble && reader.next_line(); ++line) {}
  FirstRow first;
  if (Scanner text = reader.peek(); text.next_line())
    first = {text.line_number(), std::string{text.line()}};

  const std::optional<Dims> shape = how.num_nodes ? Dims::filled(2, *how.num_nodes) : dialect.shape;
  const RowsParser parser{dialect, how, renumbers, shape};
  Scanner nothing{{}, {}, 0};
  std::vector<EdgeChunk> chunks{parser(nothing)};
  reader.parse_rest(parser, [&](EdgeChunk chunk, const Scanner& /*text*/) {
    chunks.push_back(std::move(chunk));
  });

  NumberedEdges edges = renumbers ? renumber(chunks) : NumberedEdges{joined(chunks), {}, 0};
  chunks.clear();
  if (edges.listing.size() == 0 && (renumbers || !shape)) {
    reader.fail(reader.peek().line_number() == 0 ? "the file is empty" : "the file has no edges",
                "; set num_nodes if that is meant");
  }
  if (renumbers) {
    if (dialect.first_is_a_guess && !dialect.weight && starts_with_titles(edges))
      first.fail(reader, "a header");
  } else {
    if (dialect.first_is_a_guess && starts_with_sizes(edges.listing, first, dialect.delimiter))
      first.fail(reader, "the counts of nodes and edges");
    const kernels::IndexSummary ids = kernels::summarize(edges.listing.indices);
    edges.nodes = ids.least_size();
    if (!how.one_based && !shape && ids.least == 1 && options.warn) {
      options.warn(concat("load: ", reader.path(),
                          " has no node 0, so row and column 0 are empty; set one_based to say "
                          "whether its ids start at 1"));
    }
  }

  Dims sizes = renumbers || !shape ? Dims::filled(2, edges.nodes) : *shape;
  if (how.undirected) sizes = Dims::filled(2, std::max(sizes[0], sizes[1]));
  const SparseTensor matrix = as_matrix(edges.listing, sizes);
  return {how.undirected ? both_ways(reader, matrix, dialect.weight.has_value()) : matrix,
          std::move(edges.ids)};
}

}  // namespace sprat::io
