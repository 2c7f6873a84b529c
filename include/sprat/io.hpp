// Matrix Market files and edge lists, plain or gzip.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sprat/array.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

enum class Format : std::uint8_t { matrix_market, edge_list };

/// Told the share of a file that is done, on the calling thread. It may throw, to stop the work.
using Progress = std::function<void(double done)>;

/// A row `source target [weight]` is the entry `[source, target]`. What is not given here is found
/// from the file, and where the file leaves it in doubt, the error names the option to set.
struct EdgeListOptions {
  /// A position from 0, or a name in the header.
  using Column = std::variant<int, std::string>;

  /// Unless the file says, ids are taken as they are, with a warning if the smallest is 1.
  std::optional<bool> one_based = {};
  /// Stores both directions. An edge that is listed in both is one edge, and has one weight.
  std::optional<bool> undirected = {};
  std::optional<std::int64_t> num_nodes = {};  ///< By default, up to the largest id.
  std::vector<Column> columns = {};            ///< The source, the target and perhaps the weight.
  std::optional<bool> header = {};             ///< Whether the first row names the columns.
  std::int64_t skip_rows = 0;                  ///< Lines to ignore at the top.
  std::optional<char> delimiter = {};          ///< A space stands for any run of spaces and tabs.
  std::optional<char> decimal = {};            ///< The weights' mark: a point or a comma.
  /// A line that starts with any of these is ignored. By default, `#` and `%`.
  std::optional<std::string> comments = {};
  /// Whether sources and targets are two sets, as users and items are, each with its own ids.
  std::optional<bool> bipartite = {};
  std::optional<Dims> shape = {};  ///< Rows and columns, in place of `num_nodes`.
  /// Whether a row is instead a source, and then any number of its targets.
  std::optional<bool> adjacency = {};

  bool operator==(const EdgeListOptions&) const = default;
};

struct LoadOptions {
  Layout layout = Layout::csr;  ///< A sparse vector is always COO.
  /// By default float64 for real values, int64 for integers, complex128 for complex ones, and
  /// float32 ones for a file without values.
  std::optional<DType> dtype = {};
  std::optional<Blocksize> blocksize = {};
  std::optional<Format> format = {};  ///< By default, the contents decide.
  EdgeListOptions edges = {};
  Progress progress = {};
  std::function<void(std::string_view message)> warn = {};
  /// As iconv names it, such as "cp1252". By default UTF-8, or UTF-16 with a byte-order mark.
  std::optional<std::string> encoding = {};
  /// The most that gzip may unpack to. By default 128 MiB, and 200 times what has been read.
  std::optional<std::int64_t> max_bytes = {};
};

/// Symmetry is expanded and duplicates are added up. Of a dense file it keeps what is not zero.
SparseTensor load(const std::filesystem::path& path, const LoadOptions& options = {});

/// As `load`, but a dense file gives an `Array`.
std::variant<SparseTensor, Array> load_any(const std::filesystem::path& path,
                                           const LoadOptions& options = {});

/// Each node's id in a file: int64 numbers in rising order, or names in their order of appearance.
using Ids = std::variant<Array, std::vector<std::string>>;

/// Those of a bipartite list.
struct TwoSides {
  Ids rows;
  Ids columns;
};

using NodeIds = std::variant<Array, std::vector<std::string>, TwoSides>;

struct Renumbered {
  SparseTensor matrix;
  NodeIds ids;
};

/// An edge list whose ids are large or are names, with its nodes numbered from 0.
Renumbered load_renumbered(const std::filesystem::path& path, const LoadOptions& options = {});

enum class Symmetry : std::uint8_t { general, symmetric, skew_symmetric, hermitian };

/// Matrix Market's name, such as "skew-symmetric".
std::string_view name_of(Symmetry symmetry) noexcept;
Symmetry parse_symmetry(std::string_view name);

struct SaveOptions {
  /// For Matrix Market: lists one triangle. It is an error if the other does not mirror it.
  Symmetry symmetry = Symmetry::general;
  bool pattern = false;  ///< Leaves out the values.
  Progress progress = {};
};

/// The extension gives the format: .mtx or .mm; or for an edge list .csv, .tsv, .txt or .edges. A
/// further .gz compresses it. If this throws, any file that was there is still whole.
void save(const std::filesystem::path& path, const SparseTensor& tensor,
          const SaveOptions& options = {});

/// A dense vector or matrix, as Matrix Market.
void save(const std::filesystem::path& path, const Array& array, const SaveOptions& options = {});

}  // namespace sprat
