#include <algorithm>
#include <complex>
#include <utility>
#include <vector>

#include "core/element.hpp"
#include "io/matrix_market.hpp"

namespace sprat::io {
namespace {

// The element type stands for the field: `float` is a pattern's ones.
template <class T>
T read_value(Fields& fields) {
  if constexpr (std::is_same_v<T, float>) {
    return 1;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return fields.integer("the value");
  } else if constexpr (std::is_same_v<T, double>) {
    return fields.real("the value");
  } else {
    return T{fields.real("the real part"), fields.real("the imaginary part")};
  }
}

template <class T>
T mirrored(const LineReader& reader, T value, Symmetry symmetry) {
  if constexpr (ComplexElement<T>) {
    if (symmetry == Symmetry::hermitian) return std::conj(value);
  }
  if (symmetry != Symmetry::skew) return value;
  if constexpr (std::is_integral_v<T>) {
    if (value == std::numeric_limits<T>::min()) {
      reader.fail("the negative of ", value, " does not fit in int64");
    }
  }
  return -value;
}

// Calls `read(fields)` for each of the lines that the header promises, and no more may follow.
template <class Read>
void for_each_entry(LineReader& reader, const Header& header, const Read& read) {
  for (std::int64_t done = 0; done < header.lines; ++done) {
    std::optional<Fields> fields = next_data_line(reader);
    if (!fields) {
      reader.fail("truncated: the file ends after ", done, " of ", header.lines, " entries");
    }
    read(*fields);
    fields->expect_end("the entry");
  }
  if (next_data_line(reader)) reader.fail("more entries than the ", header.lines, " in the header");
}

template <class T>
Array view_of(const std::vector<T>& values) {
  return Array::view(values.data(), {std::ssize(values)});
}

template <class T>
Array read_array(LineReader& reader, const Header& header) {
  std::vector<T> listed;
  for_each_entry(reader, header, [&](Fields& fields) { listed.push_back(read_value<T>(fields)); });
  if (header.symmetry == Symmetry::general) {
    const Array by_columns = view_of(listed).reshape({header.columns, header.rows});
    return by_columns.transpose(0, 1).copy().reshape(header.shape());
  }

  Array matrix = Array::zeros(header.shape(), dtype_of<T>);
  T* data = matrix.mutable_data<T>();
  const std::int64_t n = header.rows;
  auto next = listed.begin();
  for (std::int64_t column = 0; column < n; ++column) {
    for (std::int64_t row = column + (header.symmetry == Symmetry::skew ? 1 : 0); row < n; ++row) {
      data[column * n + row] = mirrored(reader, *next, header.symmetry);
      data[row * n + column] = *next++;
    }
  }
  return matrix;
}

// A file with symmetry may list either triangle, or some of each, but not both halves of a pair.
void expect_no_pairs(const LineReader& reader, const std::vector<std::int64_t>& rows,
                     const std::vector<std::int64_t>& columns) {
  std::vector<std::pair<std::int64_t, std::int64_t>> upper;
  for (std::size_t p = 0; p < rows.size(); ++p) {
    if (rows[p] < columns[p]) upper.emplace_back(rows[p], columns[p]);
  }
  std::ranges::sort(upper);
  for (std::size_t p = 0; p < rows.size(); ++p) {
    if (std::ranges::binary_search(upper, std::pair{columns[p], rows[p]})) {
      reader.fail("the file lists both ", Dims{rows[p] + 1, columns[p] + 1}, " and ",
                  Dims{columns[p] + 1, rows[p] + 1},
                  ", but its symmetry implies each from the other; if it lists every entry, its "
                  "banner should say general");
    }
  }
}

template <class T>
SparseTensor read_coordinates(LineReader& reader, const Header& header) {
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> columns;
  std::vector<T> values;
  const auto read_index = [&](Fields& fields, std::string_view what, std::int64_t size) {
    const std::int64_t index = fields.integer(what);
    if (index < 1 || index > size) reader.fail(what, " ", index, " is not from 1 to ", size);
    return index - 1;
  };
  for_each_entry(reader, header, [&](Fields& fields) {
    rows.push_back(read_index(fields, header.vector ? "the index" : "the row", header.rows));
    if (!header.vector) columns.push_back(read_index(fields, "the column", header.columns));
    values.push_back(read_value<T>(fields));
  });

  if (header.symmetry != Symmetry::general) {
    expect_no_pairs(reader, rows, columns);
    for (std::size_t p = 0, listed = rows.size(); p < listed; ++p) {
      if (rows[p] == columns[p]) continue;
      rows.push_back(columns[p]);
      columns.push_back(rows[p]);
      values.push_back(mirrored(reader, values[p], header.symmetry));
    }
  }

  const Dims shape = header.shape();
  const Array indices = Array::empty({shape.size(), std::ssize(rows)},
                                     index_dtype_for(std::max(header.rows, header.columns)));
  indices.select(0, 0).assign(view_of(rows));
  if (!header.vector) indices.select(0, 1).assign(view_of(columns));
  return coo(indices, view_of(values).copy(), {.shape = shape, .check = false});
}

template <class T>
std::variant<SparseTensor, Array> read_as(LineReader& reader, const Header& header) {
  if (header.dense) return read_array<T>(reader, header);
  return read_coordinates<T>(reader, header);
}

}  // namespace

std::variant<SparseTensor, Array> read_body(LineReader& reader, const Header& header) {
  switch (header.field) {
    case Field::real: return read_as<double>(reader, header);
    case Field::integer: return read_as<std::int64_t>(reader, header);
    case Field::complex: return read_as<std::complex<double>>(reader, header);
    default: return read_coordinates<float>(reader, header);
  }
}

}  // namespace sprat::io
