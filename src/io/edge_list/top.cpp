#include "io/edge_list/top.hpp"

#include <algorithm>

namespace sprat::io {

bool is_comment(const Scanner& text, const Dialect& dialect) {
  return dialect.comment_marks.find(text.peek()) != std::string::npos;
}

std::string_view line_of(const Scanner& text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const std::string_view line = text.line();
  return line.starts_with(kByteOrderMark) ? line.substr(kByteOrderMark.size()) : line;
}

bool split_line(const Scanner& text, const Dialect& dialect, Row& row) {
  const bool is_whole = row.split(line_of(text), dialect.delimiter);
  const int fields = row.size();
  if (dialect.delimiter == kBlanks) row.drop_comment(dialect.comment_marks, 2);
  return is_whole || row.size() < fields;
}

Top::Top(Scanner text, std::int64_t skipped, const Dialect& dialect) {
  constexpr std::size_t kMostLines = 200;
  const std::string nothing = concat(" \t\",;|", std::string{dialect.delimiter.mark});
  while (lines.size() < kMostLines && text.next_line()) {
    if (text.line_number() <= skipped) continue;
    if (is_comment(text, dialect)) {
      comments.push_back(text);
    } else if (text.line().find_first_not_of(nothing) != std::string_view::npos) {
      lines.push_back(text);
    }
  }
}

std::span<const Scanner> Top::comments_above(std::size_t line) const {
  if (line >= lines.size()) return comments;
  return {comments.begin(),
          std::ranges::lower_bound(comments, lines[line].line_number(), {}, &Scanner::line_number)};
}

std::vector<Row> Top::split(const Dialect& dialect) const {
  std::vector<Row> rows(lines.size());
  for (std::size_t i = 0; i < lines.size(); ++i) split_line(lines[i], dialect, rows[i]);
  return rows;
}

}  // namespace sprat::io
