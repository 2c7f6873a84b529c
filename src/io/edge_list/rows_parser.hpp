#pragma once

#include "io/edge_list/dialect.hpp"
#include "io/edge_list/ids.hpp"
#include "io/text/scanner.hpp"

namespace sprat::io {

/// From the text of some edges to their listing. Weights are int64 until one is not an integer.
///
/// If it `renumbers`, any id will do. Otherwise they are checked against any shape, and counted
/// from 0.
EdgeChunk parse_rows(Scanner& text, const Dialect& dialect, bool renumbers);

}  // namespace sprat::io
