// The delimiter is the one that parts the most rows alike, and best into numbers.
#include <map>

#include "io/edge_list/rules/study.hpp"

namespace sprat::io::rules {
namespace {

std::int64_t fit_of(const Study& study, Delimiter delimiter) {
  std::map<int, std::int64_t> rows_of_size;
  std::int64_t parted = 0;
  std::int64_t alike = 0;
  std::int64_t numeric = 0;
  const auto starts_with_ids = [&](const Row& row) {
    return is_number(source_in(row[0], study.dialect)) && is_number(row[1]);
  };
  const Dialect trial{.delimiter = delimiter, .comment_marks = study.dialect.comment_marks};
  Row row;
  for (const Scanner& line : study.top.lines) {
    split_line(line, trial, row);
    // Tabs are blanks too, but count for those only where they alone do not give the ids.
    const bool is_for_tabs = delimiter == kBlanks &&
                             line.line().find('\t') != std::string_view::npos &&
                             (!starts_with_ids(row) || starts_with_ids({line.line(), kTab}));
    if (row.size() < 2 || is_for_tabs) continue;
    ++parted;
    alike = std::max(alike, ++rows_of_size[row.padded_size()]);
    numeric += starts_with_ids(row) ? 1 : 0;
  }
  return parted + alike + 2 * numeric;
}

// As in "a b 1,5", where the only comma is in a number after two ids.
bool may_have_decimal_comma(const Scanner& line) {
  const Row row{line.line(), kBlanks};
  return row.size() == 3 && with_point(row[2], ',') &&
         std::ranges::count(line.line(), ',') == std::ranges::count(row[2], ',');
}

Delimiter best_delimiter(const Study& study) {
  const Delimiter best =
      std::ranges::max(kDelimiters, {}, [&](Delimiter each) { return fit_of(study, each); });
  if (best != kComma || !std::ranges::all_of(study.top.lines, may_have_decimal_comma)) return best;
  if (study.options.decimal) return study.options.decimal == ',' ? kBlanks : kComma;
  const Scanner& line = study.top.lines[0];
  line.fail("the comma in ", in_quotes(line.line()),
            " may be a decimal mark, or may part the ids; set decimal or delimiter to it");
}

}  // namespace

void choose_delimiter(Study& study) {
  if (!study.options.delimiter) study.dialect.delimiter = best_delimiter(study);
  study.rows = study.top.split(study.dialect);
  const auto first_filled = [](const Row& row) {
    return std::ranges::find_if_not(row, &std::string_view::empty) - row.begin();
  };
  study.margin = static_cast<int>(first_filled(std::ranges::min(study.rows, {}, first_filled)));
  // As in MovieLens.
  if (study.dialect.delimiter == kColons) study.declared.names = "user item rating time";
}

}  // namespace sprat::io::rules
