#include "io/edge_list/rules/study.hpp"

namespace sprat::io::rules {

std::optional<Ends> ends_in(const Row& names) {
  constexpr int kMostNames = 64;  // a header's other columns must be chosen by the caller
  std::optional<Ends> ends;
  for (int b = 1; b < std::min(names.size(), kMostNames); ++b) {
    for (int a = 0; a < b && !is_number(names[b]); ++a) {
      const std::optional<Pairing> pairing = pairing_of(names[a], names[b]);
      if (!pairing) continue;
      if (ends) {
        ends->has_rival |= pairing->claim >= ends->pairing.claim;
      } else {
        ends = pairing->is_reversed ? Ends{b, a, *pairing} : Ends{a, b, *pairing};
      }
    }
  }
  return ends;
}

bool could_be_nodes(const Row& names, const Ends& ends, Rows below) {
  const auto stem = [](std::string_view name) {
    std::string letters = plain(name);
    std::erase_if(letters, is_digit);
    return name.size() == 1 && letters.size() == 1 ? "one letter" : letters;
  };
  const auto is_alike = [&](std::string_view id) {
    return stem(id) == stem(names[ends.source]) || stem(id) == stem(names[ends.target]);
  };
  return ends.pairing.claim == Claim::series &&
         (some(below, ends.source, is_alike) || some(below, ends.target, is_alike));
}

std::optional<int> position_of(const EdgeListOptions::Column& column, const Row& names) {
  if (const int* position = std::get_if<int>(&column)) return *position;
  const auto found = std::ranges::find(names, plain(std::get<std::string>(column)), plain);
  if (found == names.end()) return std::nullopt;
  return static_cast<int>(found - names.begin());
}

bool names_the_chosen_columns(const Study& study, const Row& names) {
  const auto& columns = study.options.columns;
  return !columns.empty() && std::holds_alternative<std::string>(columns[0]) &&
         position_of(columns[0], names) && position_of(columns[1], names);
}

bool has_row_name(const Study& study, std::size_t i) {
  const Row& row = study.rows[i];
  const auto is_quoted_number = [&](int column) {
    const char* const start = row[column].data();
    return is_number(row[column]) && start != study.top.lines[i].line().data() && start[-1] == '"';
  };
  return row.size() > 2 && is_whole_number(row[0]) && is_quoted_number(0) && !is_quoted_number(1);
}

bool is_header_of_r(const Study& study, std::size_t i) {
  const Row& header = study.rows[i];
  return header.size() > 1 && header.padded_size() + 1 == study.rows[i + 1].size() &&
         has_row_name(study, i + 1);
}

bool may_be_adjacency(const Study& study) {
  return !study.options.adjacency && study.names.size() == 0;
}

void ask_for_header(const Scanner& place, std::string_view row, bool follows_titles,
                    std::string_view what_else) {
  place.fail(in_quotes(row), " may be an edge or ", what_else,
             "; set header to say whether to pass over it",
             follows_titles ? concat(", and set skip_rows to ", place.line_number() - 1) : "");
}

void ask_for_columns(const Study& study) {
  const auto has_only_ids = [&](const Row& row) {
    return study.renumbers || std::ranges::all_of(row, is_whole_number);
  };
  const auto has_other_size = [&](const Row& row) { return row.size() != study.fields; };
  const bool may_list_neighbours =
      may_be_adjacency(study) && std::ranges::all_of(study.edges(), has_only_ids);
  const Scanner& place = study.place();
  if (may_list_neighbours && std::ranges::any_of(study.edges(), has_other_size)) {
    place.fail(
        "the rows differ in their number of fields; if each is a node and then its "
        "neighbours, set adjacency");
  }
  place.fail(
      "which of the columns of ", in_quotes(place.line()),
      " are the source, the target and any weight? ",
      may_list_neighbours ? "If a row is a node and then its neighbours, set adjacency. " : "",
      "Set columns to their names, or their positions from 0; or if this line is a "
      "title, set skip_rows");
}

}  // namespace sprat::io::rules
