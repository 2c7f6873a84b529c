#pragma once

#include <cstdint>
#include <optional>

#include "io/edge_list/dialect.hpp"
#include "io/edge_list/ids.hpp"
#include "io/text/scanner.hpp"
#include "sprat/io.hpp"

namespace sprat::io {

/// From the text of some edges to their listing. Weights are int64 until one is not an integer.
struct RowsParser {
  EdgeChunk operator()(Scanner& text) const;

  const Dialect& dialect;
  const EdgeListOptions& options;
  /// If so, any id will do. Otherwise they are checked against any `shape`, and counted from 0.
  bool renumbers;
  std::optional<Dims> shape;
};

}  // namespace sprat::io
