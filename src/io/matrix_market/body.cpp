#include <algorithm>
#include <complex>
#include <utility>
#include <vector>

#include "io/listing.hpp"
#include "io/matrix_market/format.hpp"
#include "kernels/views.hpp"
#include "sparse/format/pattern.hpp"

namespace sprat::io {
namespace {

// The element type stands for the field: `float` is a pattern's ones.
template <class T>
T read_value(Scanner& text) {
  if constexpr (std::is_same_v<T, float>) {
    return 1;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return text.integer("the value");
  } else if constexpr (std::is_same_v<T, double>) {
    return text.real("the value");
  } else {
    return T{text.real("the real part"), text.real("the imaginary part")};
  }
}

template <class T>
T mirrored(const Scanner& text, T value, Symmetry symmetry) {
  const std::optional<T> mirror = mirror_of(value, symmetry);
  if (!mirror) text.fail("the negative of a value does not fit in int64");
  return *mirror;
}

template <class I>
I read_index(Scanner& text, std::string_view what, std::int64_t size) {
  const std::int64_t index = text.integer(what);
  if (index < 1 || index > size) text.fail(what, " ", index, " is not from 1 to ", size);
  return static_cast<I>(index - 1);
}

struct Chunk {
  Listing listing;  // with symmetry, an entry off the diagonal is followed by its mirror
  std::int64_t lines = 0;
  bool has_upper = false;
  bool has_lower = false;
};

template <class T, class I>
Chunk read_chunk(Scanner& text, const Header& header) {
  const int ndim = header.dense ? 0 : header.shape().size();
  const bool mirrors = ndim == 2 && header.symmetry != Symmetry::general;
  const std::int64_t room = text.most_lines() * (mirrors ? 2 : 1);
  Chunk chunk{Listing::with_room(room, ndim, dtype_of<I>, dtype_of<T>)};
  I* const indices = chunk.listing.indices.mutable_data<I>();
  T* const values = chunk.listing.values.mutable_data<T>();

  std::int64_t p = 0;
  while (text.next_line()) {
    if (!has_data(text)) continue;
    if (ndim > 0)
      indices[p] = read_index<I>(text, ndim == 1 ? "the index" : "the row", header.rows);
    if (ndim > 1) indices[room + p] = read_index<I>(text, "the column", header.columns);
    values[p] = read_value<T>(text);
    text.expect_end("the entry");
    if (mirrors && indices[p] != indices[room + p]) {
      (indices[p] < indices[room + p] ? chunk.has_upper : chunk.has_lower) = true;
      indices[p + 1] = indices[room + p];
      indices[room + p + 1] = indices[p];
      values[p + 1] = mirrored(text, values[p], header.symmetry);
      ++p;
    }
    ++p;
    ++chunk.lines;
  }
  chunk.listing = chunk.listing.first(p);
  return chunk;
}

[[noreturn]] void fail_after(Scanner text, std::int64_t entries, const Header& header) {
  while (entries >= 0 && text.next_line()) entries -= has_data(text) ? 1 : 0;
  text.fail("more entries than the ", header.lines, " in the header");
}

// All the lines that the header promises, and no more may follow.
template <class T, class I>
Chunk read_chunks(TextReader& reader, const Header& header) {
  Scanner nothing{{}, {}, 0};
  Chunk all = read_chunk<T, I>(nothing, header);
  std::vector<Listing> parts{all.listing};
  reader.parse_rest([&](Scanner& text) { return read_chunk<T, I>(text, header); },
                    [&](const Chunk& chunk, const Scanner& text) {
                      if (chunk.lines > header.lines - all.lines)
                        fail_after(text, header.lines - all.lines, header);
                      all.lines += chunk.lines;
                      all.has_upper |= chunk.has_upper;
                      all.has_lower |= chunk.has_lower;
                      parts.push_back(chunk.listing);
                    });
  if (all.lines < header.lines) {
    reader.fail("truncated: the file ends after ", all.lines, " of ", header.lines, " entries");
  }
  all.listing = joined(parts);
  return all;
}

// An array is listed by columns, and with symmetry only from the diagonal down.
template <class T>
Array as_array(const TextReader& reader, const Array& listed, const Header& header) {
  if (header.symmetry == Symmetry::general) {
    return listed.reshape({header.columns, header.rows})
        .transpose(0, 1)
        .contiguous()
        .reshape(header.shape());
  }
  Array matrix = Array::zeros(header.shape(), dtype_of<T>);
  T* data = matrix.mutable_data<T>();
  const T* next = listed.data<T>();
  const Scanner end = reader.peek();
  const std::int64_t n = header.rows;
  const std::int64_t below = header.symmetry == Symmetry::skew_symmetric ? 1 : 0;
  for (std::int64_t column = 0; column < n; ++column) {
    for (std::int64_t row = column + below; row < n; ++row) {
      data[column * n + row] = mirrored(end, *next, header.symmetry);
      data[row * n + column] = *next++;
    }
  }
  return matrix;
}

// A file with symmetry may list either triangle, or some of each, but not both halves of a pair.
void expect_no_pairs(const TextReader& reader, kernels::Indices rows, kernels::Indices columns) {
  std::vector<std::pair<std::int64_t, std::int64_t>> upper;
  std::vector<std::pair<std::int64_t, std::int64_t>> lower;
  for (std::int64_t p = 0; p < rows.size(); p += rows[p] == columns[p] ? 1 : 2) {
    if (rows[p] < columns[p]) upper.emplace_back(columns[p] + 1, rows[p] + 1);
    if (rows[p] > columns[p]) lower.emplace_back(rows[p] + 1, columns[p] + 1);
  }
  std::ranges::sort(upper);
  for (const auto& [row, column] : lower) {
    if (!std::ranges::binary_search(upper, std::pair{row, column})) continue;
    reader.fail("the file lists both ", Dims{row, column}, " and ", Dims{column, row},
                ", but its symmetry implies each from the other; if it lists every entry, its "
                "banner should say general");
  }
}

template <class T>
std::variant<SparseTensor, Array> read_as(TextReader& reader, const Header& header) {
  const Chunk all = kernels::visit_index_dtype(
      index_dtype_for(std::max(header.rows, header.columns)),
      [&]<class I>(std::type_identity<I>) { return read_chunks<T, I>(reader, header); });
  const auto& [indices, values] = all.listing;
  if (header.dense) return as_array<T>(reader, values, header);
  if (all.has_upper && all.has_lower)
    expect_no_pairs(reader, indices.select(0, 0), indices.select(0, 1));
  return make_tensor({Layout::coo, header.shape()}, {}, indices, values, Order::any);
}

}  // namespace

std::variant<SparseTensor, Array> read_body(TextReader& reader, const Header& header) {
  switch (header.field) {
    case Field::real: return read_as<double>(reader, header);
    case Field::integer: return read_as<std::int64_t>(reader, header);
    case Field::complex: return read_as<std::complex<double>>(reader, header);
    default: return read_as<float>(reader, header);
  }
}

}  // namespace sprat::io
