// The Matrix Market format: https://math.nist.gov/MatrixMarket/formats.html
#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <variant>

#include "core/element.hpp"
#include "io/text/text_reader.hpp"
#include "sprat/io.hpp"

namespace sprat::io {

enum class Field : std::uint8_t { real, integer, complex, pattern };

struct Header {
  bool vector;
  bool dense;
  Field field;
  Symmetry symmetry;
  std::int64_t rows;
  std::int64_t columns;  ///< 1 for a vector.
  std::int64_t lines;    ///< How many entries the file claims to list.

  Dims shape() const { return vector ? Dims{rows} : Dims{rows, columns}; }
};

/// Whether the line is neither blank nor a comment.
inline bool has_data(const Scanner& line) noexcept {
  return line.has_field() && line.peek() != '%';
}

/// The value across the diagonal from this one, unless int64 cannot hold it.
template <class T>
std::optional<T> mirror_of(T value, Symmetry symmetry) {
  if constexpr (ComplexElement<T>) {
    if (symmetry == Symmetry::hermitian) return std::conj(value);
  }
  if (symmetry != Symmetry::skew_symmetric) return value;
  if constexpr (std::is_integral_v<T>) {
    if (value == std::numeric_limits<T>::min()) return std::nullopt;
  }
  return -value;
}

/// Whether the text has a banner at its top, or what was meant for one.
bool is_matrix_market(Scanner text);

Header read_header(TextReader& reader);

/// Its banner and its line of sizes.
std::string lines_of(const Header& header);

/// A dense array, or a COO tensor in the file's order, with each entry that symmetry adds. Memory
/// follows the lines that are there, not the header's claim.
std::variant<SparseTensor, Array> read_body(TextReader& reader, const Header& header);

/// Of a coalesced COO vector or matrix, or of a dense one.
void write_matrix_market(const std::filesystem::path& path, const SparseTensor& tensor,
                         const SaveOptions& options);
void write_matrix_market(const std::filesystem::path& path, const Array& array,
                         const SaveOptions& options);

}  // namespace sprat::io
