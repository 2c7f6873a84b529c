// The columns' names are in the header, or in a comment, or are a convention's.
#include <ranges>
#include <set>

#include "io/edge_list/rules/study.hpp"

namespace sprat::io::rules {
namespace {

void read_names_from_header(Study& study, std::size_t i) {
  const Row& header = study.rows[i];
  const Delimiter delimiter = study.dialect.delimiter;
  study.names_line = study.top.lines[i];
  if (std::ranges::all_of(header, [](auto name) { return name.empty() || is_number(name); })) {
    if (header[study.margin].empty()) ++study.margin;
  } else if (is_header_of_r(study, i)) {
    study.names_text = concat("\"\"", std::string{delimiter.mark}, study.dialect.header);
    study.names.split(study.names_text, delimiter);
  } else {
    // Between blanks, a header that is too long may have spaces in its names.
    const int surplus = header.padded_size() - study.edges()[0].size();
    if (surplus > 0 ? delimiter != kBlanks
                    : surplus == 0 || ends_in(header) || names_the_chosen_columns(study, header))
      study.names = header;
  }
}

// SNAP and NumPy write the header as a comment. One with a sign such as "->" in it is prose.
bool read_names_from_comment(Study& study, const Scanner& comment) {
  const Row& edge = study.edges()[0];
  const std::string_view line = comment.line();
  const auto is_sign = [](std::string_view name) { return !name.empty() && plain(name).empty(); };
  for (const Delimiter delimiter : {study.dialect.delimiter, kBlanks, kComma}) {
    const Row names{line.substr(line.find(comment.peek()) + 1), delimiter};
    const bool fits = names.size() >= edge.size() && names.size() <= edge.padded_size();
    if (!fits || std::ranges::any_of(names, is_sign)) continue;
    const std::optional<Ends> ends = ends_in(names);
    if (ends ? !could_be_nodes(names, *ends, study.edges())
             : names_the_chosen_columns(study, names)) {
      study.names = names;
      study.names_line = comment;
      return true;
    }
    study.may_be_times |= names.size() == 3 && role_of(names[2]) == Role::time;
  }
  return false;
}

// R's row names are 1, 2, 3 and so on, and it parts by spaces. Other programs quote ids too, and
// only those can come twice.
void pass_over_row_names(Study& study) {
  if (!study.options.columns.empty() || study.dialect.is_adjacency ||
      !has_row_name(study, study.first) || !is_number(study.edges()[0][1]))
    return;
  std::set<std::string_view> seen;
  bool counts = study.dialect.delimiter == kBlanks;
  for (const Row& edge : study.edges()) {
    if (!seen.insert(edge[0]).second) return;
    counts = counts && edge[0] == std::to_string(seen.size());
  }
  if (!counts) ask_for_columns(study);
  ++study.margin;
}

}  // namespace

void read_names(Study& study) {
  study.fields = study.edges()[0].size();
  if (study.header) {
    read_names_from_header(study, *study.header);
  } else if (std::ranges::none_of(
                 study.top.comments_above(study.first) | std::views::reverse,
                 [&](const Scanner& each) { return read_names_from_comment(study, each); })) {
    const Row declared{study.declared.names, kBlanks};
    if (study.fields <= declared.size()) study.names = declared;
    if (study.names.size() == 0) pass_over_row_names(study);
  }
  if (study.names_line && study.names.size() > 0)
    study.fields = std::clamp(study.fields, study.names.size(), study.names.padded_size());
  study.fields = std::max(study.fields, study.margin + 2);
}

}  // namespace sprat::io::rules
