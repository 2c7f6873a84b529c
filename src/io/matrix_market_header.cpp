#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>

#include "core/shape.hpp"
#include "io/matrix_market.hpp"

namespace sprat::io {
namespace {

std::string lowercase(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

template <class T>
T choose(const LineReader& reader, Fields& banner, std::string_view what,
         std::initializer_list<std::pair<std::string_view, T>> choices) {
  const std::string_view word = banner.word(what);
  std::string names;
  for (const auto& [name, value] : choices) {
    if (name == lowercase(word)) return value;
    names += concat(names.empty() ? "" : ", ", name);
  }
  reader.fail(what, " ", quoted(word), " is not one of ", names);
}

Header read_banner(LineReader& reader) {
  std::optional<std::string_view> line = reader.next();
  while (line && Fields{reader, *line}.empty()) line = reader.next();
  if (!line) reader.fail("the file is empty");
  Fields banner{reader, *line};
  const std::string mark = lowercase(banner.word("the banner"));
  if (mark != "%%matrixmarket" && mark != "%matrixmarket") {
    reader.fail("a Matrix Market file starts with '%%MatrixMarket', not ", quoted(*line));
  }

  Header header{};
  header.vector = choose<bool>(reader, banner, "the object", {{"matrix", false}, {"vector", true}});
  header.dense =
      choose<bool>(reader, banner, "the format", {{"coordinate", false}, {"array", true}});
  header.field = choose<Field>(reader, banner, "the field",
                               {{"real", Field::real},
                                {"double", Field::real},
                                {"integer", Field::integer},
                                {"unsigned-integer", Field::integer},
                                {"complex", Field::complex},
                                {"pattern", Field::pattern}});
  header.symmetry = choose<Symmetry>(reader, banner, "the symmetry",
                                     {{"general", Symmetry::general},
                                      {"symmetric", Symmetry::symmetric},
                                      {"skew-symmetric", Symmetry::skew},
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
  return (all - header.rows) / 2 + (header.symmetry == Symmetry::skew ? 0 : header.rows);
}

}  // namespace

std::optional<Fields> next_data_line(LineReader& reader) {
  while (const std::optional<std::string_view> line = reader.next()) {
    const Fields fields{reader, *line};
    if (!fields.empty() && !fields.starts_with('%')) return fields;
  }
  return std::nullopt;
}

Header read_header(LineReader& reader) {
  Header header = read_banner(reader);
  std::optional<Fields> sizes = next_data_line(reader);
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

}  // namespace sprat::io
