#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>
#include <utility>

#include "core/shape.hpp"
#include "io/calls.hpp"
#include "io/matrix_market/format.hpp"

namespace sprat {
namespace io {
namespace {

constexpr std::array<std::string_view, 4> kFields{"real", "integer", "complex", "pattern"};
constexpr std::array<std::string_view, 4> kSymmetries{"general", "symmetric", "skew-symmetric",
                                                      "hermitian"};

template <class T>
T choose(Scanner& banner, std::string_view what,
         std::initializer_list<std::pair<std::string_view, T>> choices) {
  const std::string_view word = banner.word(what);
  std::string names;
  for (const auto& [name, value] : choices) {
    if (name == lowercase(word)) return value;
    names += concat(names.empty() ? "" : ", ", name);
  }
  banner.fail(what, " ", in_quotes(word), " is not one of ", names);
}

Header read_banner(TextReader& reader) {
  std::optional<Scanner> line = reader.next_line();
  while (line && !line->has_field()) line = reader.next_line();
  if (!line) reader.fail("the file is empty");
  Scanner& banner = *line;
  const std::string mark = lowercase(banner.word("the banner"));
  if (mark != "%%matrixmarket" && mark != "%matrixmarket") {
    reader.fail("a Matrix Market file starts with '%%MatrixMarket', not ",
                in_quotes(banner.line()));
  }

  Header header{};
  header.vector = choose<bool>(banner, "the object", {{"matrix", false}, {"vector", true}});
  header.dense = choose<bool>(banner, "the format", {{"coordinate", false}, {"array", true}});
  header.field = choose<Field>(banner, "the field",
                               {{"real", Field::real},
                                {"double", Field::real},
                                {"integer", Field::integer},
                                {"unsigned-integer", Field::integer},
                                {"complex", Field::complex},
                                {"pattern", Field::pattern}});
  header.symmetry = choose<Symmetry>(banner, "the symmetry",
                                     {{"general", Symmetry::general},
                                      {"symmetric", Symmetry::symmetric},
                                      {"skew-symmetric", Symmetry::skew_symmetric},
                                      {"hermitian", Symmetry::hermitian}});
  banner.expect_end("the symmetry");
  if (header.dense && header.field == Field::pattern) reader.fail("an array cannot be a pattern");
  if (header.vector && header.symmetry != Symmetry::general) {
    reader.fail("a vector's symmetry must be general");
  }
  return header;
}

// A symmetric array lists its lower triangle, and a skew-symmetric one leaves out the diagonal.
std::int64_t values_listed(const Header& header) {
  const std::int64_t all = saturating_product(header.rows, header.columns);
  if (header.symmetry == Symmetry::general || all == kTooLarge) return all;
  return (all - header.rows) / 2 + (header.symmetry == Symmetry::skew_symmetric ? 0 : header.rows);
}

}  // namespace

bool is_matrix_market(Scanner text) {
  for (bool is_first = true; text.next_line() && !has_data(text); is_first &= !text.has_field()) {
    const std::string line = lowercase(text.line());
    const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
    if (has("%matrixmarket") || (is_first && has("%%") && (has("matrix") || has("vector"))))
      return true;
  }
  return false;
}

Header read_header(TextReader& reader) {
  Header header = read_banner(reader);
  std::optional<Scanner> sizes = reader.next_line();
  while (sizes && !has_data(*sizes)) sizes = reader.next_line();
  if (!sizes) reader.fail("truncated: the file ends before the line of sizes");
  const auto size = [&](std::string_view what) {
    const std::int64_t value = sizes->integer(what);
    if (value < 0) reader.fail(what, " ", value, " is negative");
    return value;
  };
  header.rows = size(header.vector ? "the length" : "the row count");
  header.columns = header.vector ? 1 : size("the column count");
  header.lines = header.dense ? values_listed(header) : size("the entry count");
  sizes->expect_end("the sizes");
  if (header.symmetry != Symmetry::general && header.rows != header.columns) {
    reader.fail("a matrix with symmetry must be square, but its shape is ", header.shape());
  }
  return header;
}

std::string lines_of(const Header& header) {
  return concat("%%MatrixMarket ", header.vector ? "vector " : "matrix ",
                header.dense ? "array " : "coordinate ",
                kFields[static_cast<std::size_t>(header.field)], " ", header.symmetry, "\n",
                header.rows, header.vector ? "" : concat(" ", header.columns),
                header.dense ? "" : concat(" ", header.lines), "\n");
}

}  // namespace io

std::string_view name_of(Symmetry symmetry) noexcept {
  return io::kSymmetries[static_cast<std::size_t>(symmetry)];
}

Symmetry parse_symmetry(std::string_view name) {
  const auto place = std::ranges::find(io::kSymmetries, name) - io::kSymmetries.begin();
  if (place == std::ssize(io::kSymmetries)) {
    io::kSave.fail("symmetry must be general, symmetric, skew-symmetric or hermitian, not ",
                   io::in_quotes(name));
  }
  return static_cast<Symmetry>(place);
}

}  // namespace sprat
