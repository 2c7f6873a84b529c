#include "io/edge_list/rows_parser.hpp"

#include <algorithm>
#include <string>
#include <unordered_map>

#include "core/shape.hpp"

namespace sprat::io {
namespace {

std::string_view field_at(const Scanner& text, const Row& row, int column, std::string_view what) {
  if (row[column].empty()) text.fail(what, " is empty, in ", in_quotes(text.line()));
  return row[column];
}

// An id that is just as its number would be written, so that 007 and 7 stay two nodes.
std::optional<std::int64_t> plain_number(std::string_view id) {
  const bool is_plain = is_digit(id[0]) && (id[0] != '0' || id.size() == 1);
  const auto number = is_plain ? to_integer(id) : std::nullopt;
  return number == kTooLarge ? std::nullopt : number;
}

class Weights {
 public:
  Weights(Array& values, char decimal) : values_(values), decimal_(decimal) {}

  void put(const Scanner& text, std::string_view field, std::int64_t p) {
    if (values_.dtype() == DType::int64) {
      if (const auto integer = to_integer(field)) {
        values_.mutable_data<std::int64_t>()[p] = *integer;
        return;
      }
      const Array integers = std::exchange(values_, Array::empty(values_.shape(), DType::float64));
      values_.narrow(0, 0, p).assign(integers.narrow(0, 0, p));
    }
    values_.mutable_data<double>()[p] = real(text, field);
  }

 private:
  double real(const Scanner& text, std::string_view field) const {
    const char other = decimal_ == '.' ? ',' : '.';
    if (field.find(other) != std::string_view::npos && field.find_first_of("0123456789") <= 1) {
      text.fail(
          "the weight ", in_quotes(field), " is not a number with the decimal mark ",
          in_quotes({&decimal_, 1}),
          "; set decimal to the mark that the file uses, and leave out any thousands separators");
    }
    std::string respelt;
    if (decimal_ != '.') std::ranges::replace(respelt = field, decimal_, '.');
    const bool has_point = decimal_ != '.' && field.find('.') != std::string_view::npos;
    const auto value = to_real(decimal_ == '.' ? field : respelt);
    if (!value || has_point) {
      text.fail("the weight ", in_quotes(field),
                " is not a number; to leave out that column, set columns to the source's and the "
                "target's");
    }
    return *value;
  }

  Array& values_;
  char decimal_;
};

std::int64_t checked_id(const RowsParser& parser, const Scanner& text, std::string_view field,
                        int side) {
  const std::string_view what = side == 0 ? "the source " : "the target ";
  const std::optional<std::int64_t> id = to_id(field);
  if (!id || *id < 0 || *id == kTooLarge) {
    text.fail(what, in_quotes(field),
              " is not a node's number; if the ids are names, set renumber, "
              "and if the line is a title, set skip_rows");
  }
  const std::int64_t first = parser.options.one_based.value_or(false) ? 1 : 0;
  if (*id < first) text.fail(what, "is 0, but one_based is set");
  if (parser.shape && *id - first >= (*parser.shape)[side]) {
    const std::int64_t nodes = (*parser.shape)[side];
    text.fail(what, *id, " is not among ", nodes, " nodes; ",
              *id == nodes ? "if they are numbered from 1, set one_based"
                           : "see num_nodes, or set renumber");
  }
  return *id - first;
}

// `id_of(field, side)` gives an index, or nothing to give up, which this then does too.
template <class IdOf>
std::optional<Listing> read_rows(const RowsParser& parser, Scanner& text, bool has_names,
                                 const IdOf& id_of) {
  const Dialect& dialect = parser.dialect;
  const std::int64_t room = text.most_lines();
  Listing listing =
      Listing::with_room(room, 2, DType::int64, dialect.weight ? DType::int64 : DType::float32);
  auto* const indices = listing.indices.mutable_data<std::int64_t>();
  Weights weights{listing.values, parser.options.decimal};
  Row row;
  std::int64_t p = 0;
  while (text.next_line()) {
    if (!read_row(text, dialect, parser.options, row)) {
      if (has_names || dialect.has_names) expect_no_edge(text, dialect, parser.options);
      continue;
    }
    const std::optional<std::int64_t> source =
        id_of(field_at(text, row, dialect.source, "the source"), 0);
    const std::optional<std::int64_t> target =
        id_of(field_at(text, row, dialect.target, "the target"), 1);
    if (!source || !target) return std::nullopt;
    indices[p] = *source;
    indices[room + p] = *target;
    if (dialect.weight) weights.put(text, field_at(text, row, *dialect.weight, "the weight"), p);
    ++p;
  }
  if (!dialect.weight) std::fill_n(listing.values.mutable_data<float>(), p, 1);
  return listing.first(p);
}

}  // namespace

EdgeChunk RowsParser::operator()(Scanner& text) const {
  const Scanner start = text;
  const auto numbered = read_rows(*this, text, false, [&](std::string_view id, int side) {
    return renumbers ? plain_number(id) : checked_id(*this, text, id, side);
  });
  if (numbered) return {*numbered};

  text = start;
  EdgeChunk chunk;
  std::unordered_map<std::string_view, std::int64_t> positions;
  const auto named = read_rows(*this, text, true, [&](std::string_view id, int /*side*/) {
    const auto [place, is_new] = positions.try_emplace(id, std::ssize(chunk.names));
    if (is_new) chunk.names.push_back(unescaped(id));
    return place->second;
  });
  if (named) chunk.listing = *named;
  return chunk;
}

}  // namespace sprat::io
