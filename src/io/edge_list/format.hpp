// Edge lists: a source, a target and perhaps a weight on each line.
#pragma once

#include <filesystem>

#include "io/text/text_reader.hpp"
#include "sprat/io.hpp"

namespace sprat::io {

/// The matrix is COO, and may have duplicates. Without `renumbers`, there are no ids.
Renumbered read_edge_list(TextReader& reader, const LoadOptions& options, bool renumbers);

/// Of a coalesced COO matrix.
void write_edge_list(const std::filesystem::path& path, const SparseTensor& matrix, char delimiter,
                     const SaveOptions& options);

}  // namespace sprat::io
