// How one edge list is laid out, from the caller's options and its first rows.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "io/edge_list/row.hpp"
#include "io/text/scanner.hpp"
#include "sprat/io.hpp"

namespace sprat::io {

/// A comment of this, then "3 x 4", gives a shape that the ids alone would not.
inline constexpr std::string_view kShapeComment = "# shape: ";

struct Dialect {
  char delimiter = kBlanks;
  int source = 0;
  int target = 1;
  std::optional<int> weight = {};
  int least_fields = 2;
  int most_fields = 2;
  /// The lines of comments, titles and header, before the first edge.
  std::int64_t preamble = 0;
  /// Whether nothing says that the first row is an edge, but that it looks like one.
  bool first_is_a_guess = false;
  bool has_names = false;  ///< In its first edge.
  std::optional<Dims> shape = {};
};

/// `top` is the start of the file. Ids may be `named` if the nodes are to be renumbered.
Dialect find_dialect(Scanner top, const EdgeListOptions& options, bool named);

/// Splits the scanner's line. False if it is blank or a comment.
bool read_row(const Scanner& text, const Dialect& dialect, const EdgeListOptions& options,
              Row& row);

/// Unless the caller has said what a comment is, one that may be from a node like "#tag" is an
/// error.
void expect_no_edge(const Scanner& comment, const Dialect& dialect, const EdgeListOptions& options);

}  // namespace sprat::io
