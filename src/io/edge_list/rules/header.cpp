// Titles and a header are passed over, but only if they cannot be edges. Any other row is taken for
// an edge, so that if it is not one, the parser refuses it by its line.
#include <ranges>

#include "io/edge_list/rules/study.hpp"

namespace sprat::io::rules {
namespace {

constexpr std::size_t kMostTitles = 32;

int filled(const Row& row) {
  return row.size() - static_cast<int>(std::ranges::count(row, std::string_view{}));
}

// Where the ids are, unless names say otherwise.
std::array<int, 2> id_columns(const Study& study) {
  std::array ids{study.margin, study.margin + 1};
  for (std::size_t i = 0; i < 2 && i < study.options.columns.size(); ++i)
    ids[i] = position_of(study.options.columns[i], {}).value_or(ids[i]);
  return ids;
}

bool has_numeric_ids(const Study& study, const Row& row) {
  const auto [source, target] = id_columns(study);
  return is_number(source_in(row[source], study.dialect)) &&
         (study.dialect.is_adjacency || is_number(row[target]));
}

// Whether the edges from row `i` on are of numbers, so that a row of text cannot be among them.
bool are_numbers_from(const Study& study, std::size_t i) {
  const auto is_numeric = [&](const Row& row) { return has_numeric_ids(study, row); };
  return study.renumbers ? std::ranges::all_of(study.from(i), is_numeric)
                         : is_numeric(study.rows[i]);
}

// How many of row `i`'s two fields in those columns are ids further down. Where files were joined,
// a header comes again whole, and that does not count.
int ids_used_again(const Study& study, std::size_t i, std::array<int, 2> columns) {
  const Row& row = study.rows[i];
  return static_cast<int>(std::ranges::count_if(columns, [&](int column) {
    return std::ranges::any_of(study.from(i + 1), [&](const Row& below) {
      return (below[columns[0]] == row[column] || below[columns[1]] == row[column]) &&
             !row[column].empty() && !std::ranges::equal(below, row);
    });
  }));
}

// Whether row `i` has a name over a column of numbers, where an edge would have a number too.
bool has_name_over_numbers(const Study& study, std::size_t i) {
  const Row& row = study.rows[i];
  const auto ids = id_columns(study);
  const bool has_nodes = ids_used_again(study, i, ids) > 0;
  return std::ranges::any_of(std::views::iota(0, row.size()), [&](int column) {
    const bool may_be_node = study.renumbers && (column == ids[0] || column == ids[1]);
    return is_any_number(study.rows[i + 1][column]) && !is_missing(row[column]) &&
           (!may_be_node || are_numbers_from(study, i + 1)) &&
           (!has_nodes || role_of(row[column]) != Role::unknown);
  });
}

// ---- A header that names the ends, as "source,target" does

bool names_the_ends(const Study& study, std::size_t i) {
  const Row& row = study.rows[i];
  if (std::ranges::any_of(row, is_number)) return false;
  if (names_the_chosen_columns(study, row)) return true;
  const std::optional<Ends> ends = ends_in(row);
  if (!ends || ends->pairing.claim == Claim::series) return false;
  // Nodes may well be called "start" and "end", but seldom is the first edge "source,target".
  const int allowed = ends->pairing.claim == Claim::direction ? 1 : 0;
  if (study.options.header || ids_used_again(study, i, {ends->source, ends->target}) <= allowed ||
      has_name_over_numbers(study, i))
    return true;
  ask_for_header(study.top.lines[i], study.top.lines[i].line(), i > 0, "a header");
}

// The first, if no row above it could be an edge.
std::optional<std::size_t> row_that_names_the_ends(const Study& study) {
  const bool is_by_blanks = study.dialect.delimiter == kBlanks;
  for (std::size_t i = 0; i < std::min(study.rows.size(), kMostTitles); ++i) {
    const Row& row = study.rows[i];
    const Row& next = study.rows[std::min(i + 1, study.rows.size() - 1)];
    const auto may_be_edge = [&](const Row& above) {
      const bool fits = above.size() == row.size() || !is_by_blanks || study.dialect.is_adjacency;
      return fits && filled(above) > 1 && !has_numeric_ids(study, next);
    };
    if (has_numeric_ids(study, row)) break;
    const bool is_prose = is_by_blanks && next.size() < row.size();
    if (is_prose || std::ranges::any_of(study.from(0).first(i), may_be_edge)) continue;
    if (names_the_ends(study, i)) return i;
  }
  return std::nullopt;
}

// ---- Any other header

// pandas calls unnamed columns 0, 1 and 2.
bool counts_the_columns(const Row& row, int from) {
  const auto is_its_position = [&](int i) { return row[i] == std::to_string(i - from); };
  return row.size() > from + 1 &&
         std::ranges::all_of(std::views::iota(from, row.size()), is_its_position);
}

// It is surely pandas' header over a column such as 2.5 and 7.0, in which pandas would not write 2.
// It pads no field either, and writes 0.5 and not .5.
bool is_header_of_pandas(const Study& study, std::size_t i) {
  const Scanner& line = study.top.lines[i];
  const auto is_not_of_pandas = [](std::string_view field) {
    return is_whole_number(field) || field.starts_with('.');
  };
  const bool is_padded = line.line().find(' ') != std::string_view::npos;
  for (int column = 0; column < study.rows[i].size() && !is_padded; ++column) {
    if (!some(study.from(i + 1), column, is_not_of_pandas)) return true;
  }
  ask_for_header(line, line.line(), i > 0, "a header, as pandas writes one");
}

bool is_header(const Study& study, std::size_t i) {
  if (i + 1 == study.rows.size()) return false;
  const Row& row = study.rows[i];
  const Row& next = study.rows[i + 1];
  const bool is_by_blanks = study.dialect.delimiter == kBlanks;
  const bool has_numbers = std::ranges::any_of(row, is_any_number);
  if (filled(row) < 2) return false;
  if (study.dialect.is_adjacency) {
    if (has_numbers || !are_numbers_from(study, i + 1)) return false;
    ask_for_header(study.top.lines[i], study.top.lines[i].line(), i > 0, "a header");
  }
  // There is no name over the rows' numbers.
  if (row[study.margin].empty() && !next[study.margin].empty())
    return !has_numbers || counts_the_columns(row, study.margin + 1);
  // pandas writes no comments, and seldom parts by spaces.
  if (counts_the_columns(row, 0) && !is_by_blanks && study.top.comments_above(i).empty())
    return is_header_of_pandas(study, i);
  if (has_numbers) return false;
  if (is_header_of_r(study, i)) return true;
  const std::optional<Ends> ends = ends_in(row);
  const bool has_ends = ends && !could_be_nodes(row, *ends, study.from(i + 1));
  // Between blanks, text of another length than the edges may be a title.
  if (is_by_blanks && row.size() != next.size()) return has_ends && row.size() < next.size();
  return has_ends || has_name_over_numbers(study, i);
}

// ---- Titles

// One cell of text, or text in another number of fields than the edges of numbers below it have.
bool may_be_title(const Study& study, std::size_t i) {
  const Row& row = study.rows[i];
  const auto gives_ids = [&](Delimiter delimiter) {
    const Row parts{study.top.lines[i].line(), delimiter};
    return is_number(parts[0]) && is_number(parts[1]);
  };
  if (is_number(source_in(row[study.margin], study.dialect)) ||
      std::ranges::any_of(kDelimiters, gives_ids))
    return false;
  if (study.dialect.is_adjacency) return filled(row) < 2 && !study.renumbers;
  if (filled(row) < 2) return true;
  const auto edge = std::ranges::find_if(
      study.rows, [&](const Row& each) { return has_numeric_ids(study, each); });
  if (edge == study.rows.end() || row.padded_size() == edge->padded_size()) return false;
  // Where ids may be names, only words between blanks are surely prose.
  return !study.renumbers ||
         (study.dialect.delimiter == kBlanks && std::ranges::none_of(row, is_any_number) &&
          ids_used_again(study, i, id_columns(study)) == 0);
}

// Titles end at a header or at edges of numbers. Among names, a row of text may be a faulty edge.
void pass_over_titles(Study& study) {
  for (std::size_t i = 0; i < study.rows.size(); ++i) {
    if (!study.options.header && is_header(study, i)) {
      study.header = i;
      return;
    }
    if (may_be_title(study, i)) continue;
    if (are_numbers_from(study, i)) study.first = i;
    return;
  }
}

// A line of counts may be unlike the edges in length. One that is not is left for `settle`.
void expect_no_line_of_counts(const Study& study) {
  if (study.header || study.dialect.is_adjacency || study.edges().size() < 3) return;
  const Row& row = study.rows[study.first];
  const Rows rest = study.from(study.first + 1);
  const auto is_unlike = [&](const Row& edge) {
    return edge.size() == rest[0].size() && edge.size() != row.size();
  };
  if (row.size() > 3 || !std::ranges::all_of(row, is_whole_number) ||
      !std::ranges::all_of(rest, is_unlike))
    return;
  const Scanner& line = study.top.lines[study.first];
  line.fail(
      in_quotes(line.line()),
      " has another number of fields than the rows below it; if it counts the nodes or the edges, "
      "set "
      "skip_rows to ",
      line.line_number(),
      may_be_adjacency(study) ? "; if each row is a node and its neighbours, set adjacency" : "");
}

}  // namespace

void find_header(Study& study) {
  if (study.options.header != false) study.header = row_that_names_the_ends(study);
  if (!study.header && study.options.header == true) study.header = 0;
  if (!study.header) pass_over_titles(study);
  if (study.header) {
    study.first = *study.header + 1;
    study.dialect.header = study.top.lines[*study.header].line();
  }
  expect_no_line_of_counts(study);
  study.dialect.preamble = study.edges().empty() ? study.top.lines.back().line_number()
                                                 : study.top.lines[study.first].line_number() - 1;
}

}  // namespace sprat::io::rules
