// The weight is the column so named, or else the one other that may hold weights.
#include <map>

#include "io/edge_list/rules/study.hpp"

namespace sprat::io::rules {
namespace {

// From 1980 to 2100, in seconds, or in thousandths, millionths or billionths of them.
bool is_unix_time(std::string_view field) {
  const double value = to_real(field).value_or(0);
  return std::ranges::any_of(std::array{1e0, 1e3, 1e6, 1e9}, [&](double unit) {
    return value >= 3.2e8 * unit && value < 4.1e9 * unit;
  });
}

// A name that is no column's may be a key of the dicts in the last one.
void take_chosen_weight(Study& study, const EdgeListOptions::Column& column) {
  study.dialect.weight = position_of(column, study.names);
  if (study.dialect.weight) return;
  const Row& edge = study.edges()[0];
  const auto& name = std::get<std::string>(column);
  if (edge.size() < 3 || !is_dict(edge[edge.size() - 1]))
    study.place().fail("there is no header with the column ", in_quotes(name));
  study.dialect.weight = edge.size() - 1;
  study.dialect.attribute = study.doubts.key = name;
}

std::optional<int> weight_by_name(const Study& study) {
  const Dialect& dialect = study.dialect;
  std::map<Role, std::vector<int>> columns;
  for (int column = study.margin; column < study.fields; ++column) {
    if (column == dialect.source || column == dialect.target) continue;
    // Row numbers come first, so a later column without a name may hold anything.
    const Role role = study.names[column].empty() && column > dialect.source
                          ? Role::unknown
                          : role_of(study.names[column], column == study.margin);
    const bool has_numbers = some(study.edges(), column, may_be_weight);
    const bool may_be_end = (role == Role::unknown || role == Role::id) && !study.has_named_ends &&
                            !every(study.edges(), column, is_missing);
    if (may_be_end && (role == Role::id || !has_numbers || study.fields > study.margin + 3))
      ask_for_columns(study);
    if (has_numbers || names_a_weight(study.names[column])) columns[role].push_back(column);
  }
  for (const Role role : {Role::weight, Role::measure, Role::unknown, Role::label}) {
    if (columns[role].empty()) continue;
    if (columns[role].size() > 1 || role == Role::label) ask_for_columns(study);
    return columns[role][0];
  }
  return std::nullopt;
}

void expect_no_times(const Study& study, int weight) {
  if (names_a_weight(study.names[weight])) return;
  if (!study.may_be_times && !every(study.edges(), weight, is_unix_time)) return;
  const std::string ends = concat(study.dialect.source, ",", study.dialect.target);
  study.place().fail("column ", weight, " may hold weights or times; set columns to ", ends,
                     " if they are times, or to ", ends, ",", weight);
}

}  // namespace

void choose_weight(Study& study) {
  Dialect& dialect = study.dialect;
  if (study.options.columns.size() == 3) {
    take_chosen_weight(study, study.options.columns[2]);
  } else if (study.options.columns.empty()) {
    if (study.names.size() > 0) {
      dialect.weight = weight_by_name(study);
    } else if (study.fields > study.margin + 2) {
      dialect.weight = study.margin + 2;
    }
    if (dialect.weight) expect_no_times(study, *dialect.weight);
  }
  if (dialect.weight && !dialect.attribute && is_dict(study.edges()[0][*dialect.weight]))
    dialect.attribute = "weight";
}

}  // namespace sprat::io::rules
