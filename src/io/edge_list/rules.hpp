// Every guess that the reader of edge lists makes. Each rule is a file in rules/, and
// docs/files.md states the same ones.
#pragma once

#include <cstdint>
#include <string>

#include "io/edge_list/dialect.hpp"
#include "io/edge_list/ids.hpp"
#include "io/text/scanner.hpp"
#include "sprat/io.hpp"

namespace sprat::io {

/// What the top of a file leaves in doubt, for the whole of it to settle.
struct Doubts {
  std::string first_row = {};   ///< It was taken for an edge, though nothing says so; or empty.
  std::int64_t first_line = 0;  ///< Its number.
  bool follows_titles = false;
  bool may_be_header = false;         ///< Whether it is just two names.
  bool may_number_the_rows = false;   ///< Whether the first of three columns could.
  bool may_have_stray_marks = false;  ///< In its names, since the delimiter is a guess.
  std::string key = {};  ///< Of the dicts, if the caller chose one. It may be misspelt.
};

struct Guess {
  Dialect dialect;
  Doubts doubts;
};

/// From the options, and from `top`, the start of the file. Ids may be names if it `renumbers`.
Guess guess_dialect(const Scanner& top, const EdgeListOptions& options, bool renumbers);

/// Refuses the file if its `edges` show that the guess may be wrong.
void settle(const Guess& guess, const NumberedEdges& edges, bool has_weights,
            std::string_view file);

/// Refuses a comment that may be an edge from a node like "#tag".
void expect_no_edge(const Scanner& comment, const Dialect& dialect);

}  // namespace sprat::io
