// The ends are the columns so named, or else the first two.
#include "io/edge_list/rules/study.hpp"

namespace sprat::io::rules {
namespace {

int chosen_end(const Study& study, std::size_t side) {
  const EdgeListOptions::Column& column = study.options.columns[side];
  if (const std::optional<int> position = position_of(column, study.names)) return *position;
  study.place().fail("there is no header with the column ",
                     in_quotes(std::get<std::string>(column)));
}

// A matrix with its nodes' names along the top and down the side.
void expect_no_table(const Study& study) {
  const Rows edges = study.edges();
  if (study.names.size() > 2 && edges.size() > 1 && edges[0][0] == study.names[1] &&
      edges[1][0] == study.names[2])
    study.place().fail("this is a table with a column for each node, and not a list of edges");
}

// Named ends that do not come first must not pass over a column that could be an end itself.
bool may_be_passed_over(const Study& study, int column, const Ends& ends) {
  const Role role = role_of(study.names[column], column == study.margin);
  // A comment may be prose, such as "edges from to".
  if (!study.header) return study.names[column].empty() || names_a_weight(study.names[column]);
  if (role != Role::unknown) return true;
  const Rows edges = study.edges();
  const bool has_names = !every(edges, ends.source, is_number);
  const bool may_hold_names = has_names && column < std::min(ends.source, ends.target) &&
                              !some(edges, column, is_any_number);
  return !may_hold_names && !every(edges, column, is_whole_number);
}

void take_named_ends(Study& study, const Ends& ends) {
  if (ends.has_rival) ask_for_columns(study);
  for (int column = study.margin; column < std::max(ends.source, ends.target); ++column) {
    const bool is_end = column == ends.source || column == ends.target;
    if (!is_end && !may_be_passed_over(study, column, ends)) ask_for_columns(study);
  }
  study.dialect.source = ends.source;
  study.dialect.target = ends.target;
  study.has_named_ends = true;
}

// A knowledge graph has a relation between its ends. Its last column is text, or is like its first.
void expect_no_triples(const Study& study, int first) {
  if (!study.renumbers || study.fields != first + 3) return;
  const Rows edges = study.edges();
  const auto is_text = [](std::string_view s) { return !is_missing(s) && !may_be_weight(s); };
  const bool ends_in_text = study.names.size() == 0 && every(edges, first + 2, is_text);
  const bool has_text_between_ids =
      every(edges, first, is_whole_number) && !some(edges, first + 1, is_number) &&
      every(edges, first + 2, is_whole_number) && !names_a_weight(study.names[first + 2]);
  if (!ends_in_text && !has_text_between_ids) return;
  study.place().fail(
      "which of the columns of ", in_quotes(study.place().line()), " are the ends? Set columns to ",
      first, ",", first + 2, " if a relation is between them, or else to ", first, ",", first + 1,
      ends_in_text ? "" : concat(",", first + 2),
      may_be_adjacency(study) ? "; or if a row is a node and then its neighbours, set adjacency"
                              : "");
}

void take_first_two(Study& study) {
  const auto has_more_than_ends = [&] { return study.fields > study.margin + 2; };
  if (study.names.size() > 0 && has_more_than_ends() && plain(study.names[study.margin]).empty())
    ++study.margin;
  const int first = study.margin;
  const auto is_no_end = [&](int column) {
    const Role role = role_of(study.names[column], column == first);
    return role != Role::unknown && role != Role::id;
  };
  if (study.names.size() == 0 ? study.fields > first + 3
                              : has_more_than_ends() && (is_no_end(first) || is_no_end(first + 1)))
    ask_for_columns(study);
  expect_no_triples(study, first);
  study.dialect.source = first;
  study.dialect.target = first + 1;
}

}  // namespace

void choose_ends(Study& study) {
  if (!study.options.columns.empty()) {
    study.dialect.source = chosen_end(study, 0);
    study.dialect.target = chosen_end(study, 1);
    return;
  }
  expect_no_table(study);
  const std::optional<Ends> ends = ends_in(study.names);
  ends ? take_named_ends(study, *ends) : take_first_two(study);
}

}  // namespace sprat::io::rules
