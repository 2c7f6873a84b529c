// The Matrix Market format: https://math.nist.gov/MatrixMarket/formats.html
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "io/fields.hpp"
#include "io/line_reader.hpp"
#include "sprat/construct.hpp"

namespace sprat::io {

enum class Field : std::uint8_t { real, integer, complex, pattern };
enum class Symmetry : std::uint8_t { general, symmetric, skew, hermitian };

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

/// The next line that is neither blank nor a comment.
std::optional<Fields> next_data_line(LineReader& reader);

Header read_header(LineReader& reader);

/// A dense array, or a COO tensor in the file's order, followed by the entries that symmetry adds.
/// Memory follows the lines that are there, not the header's claim.
std::variant<SparseTensor, Array> read_body(LineReader& reader, const Header& header);

}  // namespace sprat::io
