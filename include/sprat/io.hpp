// Files.
#pragma once

#include <filesystem>
#include <optional>
#include <variant>

#include "sprat/array.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

struct LoadOptions {
  Layout layout = Layout::csr;  ///< A sparse vector is always COO.
  /// By default float64 for real values, int64 for integers, complex128 for complex ones, and
  /// float32 ones for a file without values.
  std::optional<DType> dtype = {};
};

/// Reads a Matrix Market file, plain or gzip. Symmetry is expanded and duplicates are added up.
/// Of a dense file it keeps the entries that are not zero.
SparseTensor load(const std::filesystem::path& path, const LoadOptions& options = {});

/// As `load`, but a dense file gives an `Array`.
std::variant<SparseTensor, Array> load_any(const std::filesystem::path& path,
                                           const LoadOptions& options = {});

}  // namespace sprat
