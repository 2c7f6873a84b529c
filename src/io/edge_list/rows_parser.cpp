#include "io/edge_list/rows_parser.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/element.hpp"
#include "core/shape.hpp"
#include "io/edge_list/fields.hpp"
#include "io/edge_list/rules.hpp"
#include "io/edge_list/top.hpp"

namespace sprat::io {
namespace {

constexpr std::array<std::string_view, 2> kEnds{"the source", "the target"};

// Splits the scanner's line. False if it holds no edge.
bool read_row(const Scanner& text, const Dialect& dialect, bool has_names, Row& row) {
  if (is_comment(text, dialect)) {
    if (has_names || dialect.has_names) expect_no_edge(text, dialect);
    return false;
  }
  if (!split_line(text, dialect, row))
    text.fail("a quote is not closed at the end of its field, in ", in_quotes(text.line()));
  if (row.size() == 0) return false;
  if (row[0].empty() || !is_digit(row[0][0])) {
    if (line_of(text) == dialect.header) return false;
  }
  if (dialect.is_adjacency) return true;

  const bool fits = row.padded_size() >= dialect.least_fields && row.size() <= dialect.most_fields;
  if (fits && row.size() == dialect.usual_fields.value_or(row.size())) return true;
  const bool may_list_neighbours =
      dialect.may_be_adjacency && (has_names || std::ranges::all_of(row, is_whole_number));
  if (fits && !may_list_neighbours) return true;
  const bool may_split_weight = dialect.delimiter.mark == ',' && dialect.weight &&
                                row.size() - 1 == dialect.most_fields &&
                                is_whole_number(row[*dialect.weight + 1]);
  text.fail(in_quotes(text.line()), " has ", row.size(), row.size() == 1 ? " field" : " fields",
            ", but an edge here has ",
            fits ? dialect.usual_fields.value_or(0)
                 : std::clamp(row.size(), dialect.least_fields, dialect.most_fields),
            may_split_weight ? "; a weight with a comma in it must be in quotes" : "",
            may_list_neighbours
                ? "; set adjacency to say whether a row is a node and then its neighbours"
                : "",
            fits ? "" : "; for other forms, set columns, delimiter or skip_rows");
}

// A listing that grows.
class Entries {
 public:
  Entries(std::int64_t room, bool has_weights)
      : listing_(Listing::with_room(room, 2, DType::int64, DType::int64)),
        has_weights_(has_weights) {}

  std::int64_t size() const noexcept { return size_; }

  void add(std::int64_t source, std::int64_t target) {
    if (size_ == room_) grow();
    ids_[size_] = source;
    ids_[room_ + size_++] = target;
    largest_ = std::max({largest_, source, target});
  }

  // Of the last entry. False if it is no number.
  bool weigh(std::string_view number) {
    if (listing_.values.dtype() == DType::int64) {
      if (const auto integer = to_integer(number)) {
        listing_.values.mutable_data<std::int64_t>()[size_ - 1] = *integer;
        return true;
      }
      const Array integers = std::exchange(listing_.values, Array::empty({room_}, DType::float64));
      listing_.values.narrow(0, 0, size_ - 1).assign(integers.narrow(0, 0, size_ - 1));
    }
    const std::optional<double> real = to_real(number);
    listing_.values.mutable_data<double>()[size_ - 1] = real.value_or(0);
    return real.has_value();
  }

  // In as little memory as it can take, since it is kept until the whole file has been read.
  Listing finish() && {
    const Listing used = listing_.first(size_);
    return {used.indices.astype(index_dtype_for(largest_)),
            has_weights_ ? used.values : Array::full({}, 1, DType::float32).expand({size_})};
  }

 private:
  // Only an adjacency list has more entries than lines, and it has no weights.
  void grow() {
    const Listing full =
        std::exchange(listing_, Listing::with_room(room_ *= 2, 2, DType::int64, DType::int64));
    listing_.indices.narrow(1, 0, size_).assign(full.indices);
    ids_ = listing_.indices.mutable_data<std::int64_t>();
  }

  Listing listing_;
  bool has_weights_;
  std::int64_t room_ = listing_.size();
  std::int64_t* ids_ = listing_.indices.mutable_data<std::int64_t>();
  std::int64_t size_ = 0;
  std::int64_t largest_ = 0;
};

// Whether the row gives one. A dict without it stands for 1.
bool read_weight(const Scanner& text, const Dialect& dialect, std::string_view field,
                 Entries& entries) {
  if (field.empty()) {
    text.fail(
        "the weight is blank, in ", in_quotes(text.line()),
        "; fill it in, or to leave out every weight, set columns to the source's and the target's");
  }
  if (dialect.attribute && is_dict(field)) {
    const std::optional<std::string_view> value = attribute_in(field, *dialect.attribute);
    if (entries.weigh(value.value_or("1"))) return value.has_value();
  } else if (dialect.decimal == ',' || field.find(',') != std::string_view::npos) {
    const auto respelt = dialect.decimal ? with_point(field, *dialect.decimal) : std::nullopt;
    if (respelt && entries.weigh(*respelt)) return true;
  } else if (entries.weigh(field)) {
    return true;
  }
  if (with_point(field, '.') || with_point(field, ',')) {
    text.fail("the weight ", in_quotes(field), " is not a number with the decimal mark ",
              dialect.decimal == ',' ? "','" : "'.'", "; set decimal to the file's decimal mark");
  }
  text.fail(
      "the weight ", in_quotes(field),
      " is not a number; to leave out every weight, set columns to the source's and the target's");
}

bool is_undirected(const Scanner& text, std::string_view type) {
  if (const std::optional<bool> undirected = to_undirected(type)) return *undirected;
  text.fail("the type ", in_quotes(type),
            " is neither Directed nor Undirected; set undirected to say which all the edges are");
}

// `id_of(field, side)` gives an index, or nothing to give up, which this then does too.
template <class IdOf>
bool read_rows(Scanner& text, const Dialect& dialect, bool has_names, const IdOf& id_of,
               EdgeChunk& chunk) {
  const auto end_in = [&](std::string_view field, std::size_t side) {
    if (field.empty()) text.fail(kEnds[side], " is blank, in ", in_quotes(text.line()));
    return id_of(field, side);
  };
  Entries entries{text.most_lines(), dialect.weight.has_value()};
  for (Row row; text.next_line();) {
    if (!read_row(text, dialect, has_names, row)) continue;
    const std::optional<std::int64_t> source = end_in(source_in(row[dialect.source], dialect), 0);
    if (!source) return false;
    const int end = dialect.is_adjacency ? row.size() : dialect.target + 1;
    if (end == dialect.target) chunk.lone_sources.push_back(*source);
    for (int column = dialect.target; column < end; ++column) {
      const std::optional<std::int64_t> target = end_in(row[column], 1);
      if (!target) return false;
      entries.add(*source, *target);
    }
    if (dialect.weight)
      chunk.has_weights |= read_weight(text, dialect, row[*dialect.weight], entries);
    if (dialect.type && is_undirected(text, row[*dialect.type]))
      chunk.undirected.push_back(entries.size() - 1);
  }
  chunk.listing = std::move(entries).finish();
  return true;
}

// An id that is just as its number would be written.
std::optional<std::int64_t> plain_number(std::string_view id) {
  const bool is_plain = is_digit(id[0]) && (id[0] != '0' || id.size() == 1);
  const auto number = is_plain ? to_integer(id) : std::nullopt;
  return number == kTooLarge ? std::nullopt : number;
}

std::int64_t checked_id(const Scanner& text, const Dialect& dialect, std::string_view field,
                        std::size_t side) {
  const std::optional<std::int64_t> id = to_id(field);
  if (!id && is_rounded_id(field))
    text.fail(kEnds[side], " ", in_quotes(field), " has been rounded; save the ids as text");
  if (!id || *id < 0 || *id == kTooLarge) {
    text.fail(kEnds[side], " ", in_quotes(field),
              " is not a node's number; if the ids are names, set renumber, "
              "and if the line is a title, set skip_rows");
  }
  const std::int64_t first = dialect.one_based.value_or(false) ? 1 : 0;
  if (*id < first) text.fail(kEnds[side], " is 0, but the ids start at 1; see one_based");
  const std::int64_t nodes = dialect.shape ? (*dialect.shape)[static_cast<int>(side)] : kTooLarge;
  if (*id - first >= nodes) {
    text.fail(kEnds[side], " ", *id, " is not among ", nodes, " nodes; ",
              *id == nodes ? "if they are numbered from 1, set one_based"
                           : "see num_nodes or shape, or set renumber");
  }
  return *id - first;
}

}  // namespace

EdgeChunk parse_rows(Scanner& text, const Dialect& dialect, bool renumbers) {
  const Scanner start = text;
  EdgeChunk chunk;
  const auto by_number = [&](std::string_view id, std::size_t side) {
    return renumbers ? plain_number(id) : checked_id(text, dialect, id, side);
  };
  if (read_rows(text, dialect, false, by_number, chunk)) return chunk;

  text = start;
  chunk = {};
  std::array<std::unordered_map<std::string_view, std::int64_t>, 2> positions;
  const auto by_name = [&](std::string_view id, std::size_t side) {
    const std::size_t set = dialect.is_bipartite ? side : 0;
    const auto [place, is_new] = positions[set].try_emplace(id, std::ssize(chunk.names[set]));
    if (is_new) chunk.names[set].push_back(unescaped(id));
    return std::optional{place->second};
  };
  read_rows(text, dialect, true, by_name, chunk);
  return chunk;
}

}  // namespace sprat::io
