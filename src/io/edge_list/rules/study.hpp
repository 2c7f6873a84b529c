// What the rules share. Each has a file here, and rules.cpp gives their order.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/edge_list/declarations.hpp"
#include "io/edge_list/fields.hpp"
#include "io/edge_list/names.hpp"
#include "io/edge_list/rules.hpp"
#include "io/edge_list/top.hpp"

namespace sprat::io::rules {

inline constexpr Delimiter kTab{'\t'};
inline constexpr Delimiter kSemicolon{';'};
inline constexpr Delimiter kComma{','};
inline constexpr Delimiter kColons{':', true};
inline constexpr std::array kDelimiters{kTab, kSemicolon, kComma, Delimiter{'|'}, kColons, kBlanks};

using Rows = std::span<const Row>;

/// The top of a file, and what the rules have found in it so far.
struct Study {
  const EdgeListOptions& options;
  bool renumbers;
  Scanner text;

  Dialect dialect{.delimiter = {options.delimiter.value_or(' ')},
                  .decimal = options.decimal,
                  .comment_marks = options.comments.value_or("#%"),
                  .may_mistake_comments = !options.comments,
                  .preamble = options.skip_rows,
                  .is_adjacency = options.adjacency.value_or(false)};
  Doubts doubts = {};
  Top top{text, options.skip_rows, dialect};
  Declared declared = declared_in(top.comments_above(0));

  std::vector<Row> rows = {};  ///< Of the top's lines.
  std::optional<std::size_t> header = {};
  std::size_t first = 0;  ///< The row of the first edge.
  int margin = 0;         ///< The columns on the left that are blank, or only number the rows.
  int fields = 0;         ///< Of an edge.

  Row names = {};               ///< Of the columns, if they have any.
  std::string names_text = {};  ///< What they view, if that is not in the file.
  std::optional<Scanner> names_line = {};
  bool has_named_ends = false;
  bool may_be_times = false;  ///< A comment that may be a header says so of the third column.

  Rows from(std::size_t row) const { return Rows{rows}.subspan(row); }
  Rows edges() const { return from(first); }
  /// The line to which an error about the columns points.
  const Scanner& place() const { return names_line ? *names_line : top.lines[first]; }
};

// ---- The rules

void choose_delimiter(Study& study);
void find_header(Study& study);
void read_names(Study& study);
void choose_ends(Study& study);
void choose_weight(Study& study);
void choose_decimal_mark(Study& study);
void count_fields(Study& study);
void note_doubts(Study& study);
void choose_graph(Study& study);

// ---- Looking at the rows

template <class Test>
bool some(Rows rows, int column, const Test& test) {
  return std::ranges::any_of(rows, [&](const Row& row) { return test(row[column]); });
}

template <class Test>
bool every(Rows rows, int column, const Test& test) {
  return std::ranges::all_of(rows, [&](const Row& row) { return test(row[column]); });
}

/// The columns that have a pair of names.
struct Ends {
  int source;
  int target;
  Pairing pairing;
  bool has_rival = false;  ///< Whether another pair has as good a claim.
};

/// The leftmost such pair.
std::optional<Ends> ends_in(const Row& names);

/// Whether the ids `below` are of a series with the ends' names, as "node3" is with "node1".
bool could_be_nodes(const Row& names, const Ends& ends, Rows below);

std::optional<int> position_of(const EdgeListOptions::Column& column, const Row& names);
bool names_the_chosen_columns(const Study& study, const Row& names);

/// Whether row `i` starts as R's rows do, with a number in quotes before one without them.
bool has_row_name(const Study& study, std::size_t i);
/// Whether it has such a row under it, and no name over that number.
bool is_header_of_r(const Study& study, std::size_t i);

/// Whether nothing speaks against each row being a node and then its neighbours.
bool may_be_adjacency(const Study& study);

// ---- Asking

[[noreturn]] void ask_for_header(const Scanner& place, std::string_view row, bool follows_titles,
                                 std::string_view what_else);
[[noreturn]] void ask_for_columns(const Study& study);

}  // namespace sprat::io::rules
