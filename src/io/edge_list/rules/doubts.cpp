// What the top of a file cannot tell is noted, and settled once all the edges are read.
#include <ranges>

#include "io/edge_list/rules/stray_marks.hpp"
#include "io/edge_list/rules/study.hpp"
#include "kernels/index/scan.hpp"

namespace sprat::io {
namespace {

using Names = std::vector<std::string>;

// The ids of the sources (side 0) or the targets, if they were renumbered and are of that kind.
template <class Kind>
const Kind* ids_of(const NumberedEdges& edges, int side) {
  if (!edges.ids) return nullptr;
  const auto* sides = std::get_if<TwoSides>(&*edges.ids);
  if (sides == nullptr) return std::get_if<Kind>(&*edges.ids);
  return std::get_if<Kind>(side == 0 ? &sides->rows : &sides->columns);
}

kernels::IndexSummary after_first_edge(const Listing& listing, int side) {
  return kernels::summarize(listing.indices.select(0, side).narrow(0, 1, listing.size() - 1));
}

// Many files start with the count of their nodes, and end that line with the count of their edges.
bool starts_with_counts(const NumberedEdges& edges, const Row& row) {
  const std::int64_t others = edges.listing.size() - 1;
  if (others < 3 || to_integer(row[row.size() - 1]) != others) return false;
  const auto holds = [&](int side, int field) {
    // Numbers keep their order when they are renumbered. Of names there is only a count to compare.
    const std::int64_t node = after_first_edge(edges.listing, side).greatest;
    const auto* numbers = ids_of<Array>(edges, side);
    if (numbers != nullptr) return kernels::Indices{*numbers}[node] <= to_integer(row[field]);
    return node - (edges.ids ? 1 : 0) <= to_integer(row[field]);
  };
  return holds(0, 0) && holds(1, row.size() == 3 ? 1 : 0);
}

// Names are numbered as they appear, and those of a header would not be used again.
bool starts_with_unused_names(const Listing& listing, bool is_bipartite) {
  return listing.size() > 1 &&
         std::min(after_first_edge(listing, 0).least, after_first_edge(listing, 1).least) >=
             (is_bipartite ? 1 : 2);
}

// As where pandas or R numbered the rows. A few edges may do so by chance, and a path does too.
bool sources_count_the_rows(const Listing& listing) {
  if (listing.size() < 8) return false;
  const kernels::Indices sources{listing.indices.select(0, 0)};
  const kernels::Indices targets{listing.indices.select(0, 1)};
  const auto rows = std::views::iota(std::int64_t{0}, sources.size());
  const auto counts = [&](std::int64_t i) { return sources[i] == sources[0] + i; };
  const auto is_path = [&](std::int64_t i) {
    return targets[i] == sources[(i + 1) % sources.size()] || targets[i] == sources[i] + 1;
  };
  return sources[0] <= 1 && std::ranges::all_of(rows, counts) &&
         !std::ranges::all_of(rows, is_path);
}

void expect_no_edges_in_comments(const rules::Study& study) {
  const std::vector<Scanner>& comments = study.top.comments;
  // NetworkX starts with its command line, as "#script.py", and then the time.
  const bool is_of_networkx = comments.size() > 1 && comments[1].line().starts_with("# GMT ");
  for (const Scanner& comment : comments | std::views::drop(is_of_networkx ? 1 : 0)) {
    if (!study.names_line || study.names_line->line_number() != comment.line_number())
      expect_no_edge(comment, study.dialect);
  }
}

}  // namespace

void rules::note_doubts(Study& study) {
  const EdgeListOptions& options = study.options;
  Dialect& dialect = study.dialect;
  Doubts& doubts = study.doubts;
  const Row& edge = study.edges()[0];
  const Scanner& line = study.top.lines[study.first];
  dialect.has_names = study.renumbers && !(is_number(source_in(edge[dialect.source], dialect)) &&
                                           is_number(edge[dialect.target]));
  if (dialect.has_names) expect_no_edges_in_comments(study);
  // A list of numbers may have tabs on some lines, and spaces on others.
  if (dialect.delimiter == kTab && !options.delimiter && !study.header && !dialect.has_names &&
      options.columns.empty() && std::ranges::equal(Row{line.line(), kBlanks}, edge)) {
    dialect.delimiter = kBlanks;
  }
  doubts.may_have_stray_marks = !options.delimiter;
  if (dialect.is_adjacency) return;
  doubts.first_line = line.line_number();
  doubts.may_number_the_rows =
      options.columns.empty() && dialect.weight == 2 && !study.has_named_ends &&
      !names_a_weight(study.names[2]) && (study.header || dialect.delimiter != kBlanks) &&
      every(study.edges(), 0, is_whole_number) && every(study.edges(), 2, is_whole_number);
  if (study.names.size() > 0 || study.header || options.header) return;
  doubts.first_row = line.line();
  doubts.follows_titles = study.first > 0;
  doubts.may_be_header = dialect.has_names && !dialect.weight;
}

void settle(const Guess& guess, const NumberedEdges& edges, bool has_weights,
            std::string_view file) {
  const auto& [dialect, doubts] = guess;
  for (int side = 0; side < (dialect.is_bipartite ? 2 : 1) && doubts.may_have_stray_marks; ++side) {
    if (const auto* names = ids_of<Names>(edges, side))
      expect_no_stray_marks(*names, dialect.is_adjacency, file);
  }
  const Scanner place{file, {}, doubts.first_line};
  if (doubts.may_be_header && starts_with_unused_names(edges.listing, dialect.is_bipartite))
    rules::ask_for_header(place, doubts.first_row, doubts.follows_titles, "a header");
  if (!doubts.first_row.empty() &&
      starts_with_counts(edges, {doubts.first_row, dialect.delimiter})) {
    rules::ask_for_header(place, doubts.first_row, doubts.follows_titles,
                          "the counts of nodes and edges");
  }
  if (doubts.may_number_the_rows && sources_count_the_rows(edges.listing)) {
    place.fail(
        "column 0 may hold the sources, or just number the rows; set columns to 0,1,2 if it "
        "holds the sources, or to 1,2");
  }
  if (!doubts.key.empty() && !has_weights)
    kLoad.fail(file, ": no edge has the attribute ", in_quotes(doubts.key), "; see columns");
}

void expect_no_edge(const Scanner& comment, const Dialect& dialect) {
  const Row row{comment.line(), dialect.delimiter};
  const bool is_tag = row[0].size() > 1 && !is_blank(row[0][1]);
  const bool fits = dialect.is_adjacency ||
                    (row.size() >= dialect.least_fields && row.size() <= dialect.most_fields);
  const bool lacks_weight =
      dialect.weight && !dialect.attribute && !is_any_number(row[*dialect.weight]);
  if (!dialect.may_mistake_comments || !is_tag || !fits || lacks_weight) return;
  comment.fail(
      in_quotes(comment.line()),
      " may be a comment or an edge; set comments to the marks that start one, which may be none");
}

}  // namespace sprat::io
