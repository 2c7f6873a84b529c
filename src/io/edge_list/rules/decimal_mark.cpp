// The decimal mark is the one with which a weight is a number, if only one is.
#include "io/edge_list/rules/study.hpp"

namespace sprat::io::rules {

void choose_decimal_mark(Study& study) {
  Dialect& dialect = study.dialect;
  if (dialect.decimal || !dialect.weight || dialect.attribute) return;
  const int column = *dialect.weight;
  std::optional<std::size_t> doubtful;
  for (std::size_t i = study.first; i < study.rows.size() && !dialect.decimal; ++i) {
    const std::string_view weight = study.rows[i][column];
    const std::optional<std::string> by_point = with_point(weight, '.');
    const std::optional<std::string> by_comma = with_point(weight, ',');
    if (by_point.has_value() != by_comma.has_value()) dialect.decimal = by_point ? '.' : ',';
    // Where semicolons part the fields, a point may well part thousands.
    const bool is_plain = by_point == weight && dialect.delimiter != kSemicolon;
    if (by_point != by_comma && !is_plain && !doubtful) doubtful = i;
  }
  if (dialect.decimal || !doubtful) return;
  study.top.lines[*doubtful].fail(
      "the mark in the weight ", in_quotes(study.rows[*doubtful][column]),
      " may be the decimal one, or may part thousands; set decimal to the file's decimal mark");
}

}  // namespace sprat::io::rules
