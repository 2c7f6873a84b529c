// The first lines of an edge list, from which its dialect is guessed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "io/edge_list/dialect.hpp"
#include "io/text/scanner.hpp"

namespace sprat::io {

/// Where files were joined, a line may start with a byte-order mark. This is the rest of it.
std::string_view line_of(const Scanner& text);

/// Splits the scanner's line. False if a quote is not closed.
bool split_line(const Scanner& text, const Dialect& dialect, Row& row);

bool is_comment(const Scanner& text, const Dialect& dialect);

struct Top {
  /// From after the first `skipped` lines.
  Top(Scanner text, std::int64_t skipped, const Dialect& dialect);

  /// The comments above a line.
  std::span<const Scanner> comments_above(std::size_t line) const;
  std::vector<Row> split(const Dialect& dialect) const;

  std::vector<Scanner> lines;  ///< That are neither comments, nor blanks and delimiters alone.
  std::vector<Scanner> comments;
};

}  // namespace sprat::io
