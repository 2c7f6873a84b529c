// Values are written as int64, float64 or complex128, so they read back exactly in any dtype that
// can hold them, the default one included.
#include <complex>

#include "io/calls.hpp"
#include "io/listing.hpp"
#include "io/matrix_market/format.hpp"
#include "io/text/text_writer.hpp"
#include "kernels/index/positions.hpp"
#include "sparse/format/pattern.hpp"

namespace sprat::io {
namespace {

Header header_for(const Dims& shape, DType dtype, bool dense, const SaveOptions& options) {
  const bool vector = shape.size() == 1;
  const Symmetry symmetry = options.symmetry;
  if (symmetry != Symmetry::general && (vector || shape[0] != shape[1])) {
    kSave.fail("only a square matrix can be ", symmetry, ", but the shape is ", shape);
  }
  if (options.pattern && dense) kSave.fail("a dense array cannot be saved as a pattern");
  if (options.pattern && symmetry > Symmetry::symmetric)
    kSave.fail("a pattern cannot be ", symmetry);
  Field field = kind_of(dtype) == Kind::floating ? Field::real : Field::integer;
  if (kind_of(dtype) == Kind::complex) field = Field::complex;
  return {.vector = vector,
          .dense = dense,
          .field = options.pattern ? Field::pattern : field,
          .symmetry = symmetry == Symmetry::hermitian && field != Field::complex
                          ? Symmetry::symmetric
                          : symmetry,
          .rows = shape[0],
          .columns = vector ? 1 : shape[1],
          .lines = 0};
}

template <class T>
bool mirrors(T value, T other, Symmetry symmetry) {
  const auto same = [](auto a, auto b) { return a == b || (a != a && b != b); };
  const std::optional<T> mirror = mirror_of(value, symmetry);
  if constexpr (ComplexElement<T>) {
    return mirror && same(mirror->real(), other.real()) && same(mirror->imag(), other.imag());
  } else {
    return mirror && same(*mirror, other);
  }
}

[[noreturn]] void fail_to_mirror(Symmetry symmetry, std::int64_t row, std::int64_t column) {
  kSave.fail("the matrix is not ", symmetry, ": see ", Dims{row, column}, " and ",
             Dims{column, row});
}

// Both are coalesced, so where a matrix equals its transpose they list the same entries.
template <class T>
void expect_symmetry(const SparseTensor& matrix, const Header& header) {
  const SparseTensor turned = matrix.T().coalesce();
  const kernels::Indices own{matrix.indices()};
  const kernels::Indices other{turned.indices()};
  const T* values = matrix.values().data<T>();
  const T* mirrored = turned.values().data<T>();
  const std::int64_t n = matrix.nnz();
  const auto p = parallel_find(n, [&](std::int64_t i) {
    return own[i] != other[i] || own[n + i] != other[n + i] ||
           (header.field != Field::pattern && !mirrors(values[i], mirrored[i], header.symmetry));
  });
  if (!p) return;
  const auto [row, column] =
      std::min(std::pair{own[*p], own[n + *p]}, std::pair{other[*p], other[n + *p]});
  fail_to_mirror(header.symmetry, row, column);
}

}  // namespace

void write_matrix_market(const std::filesystem::path& path, const SparseTensor& tensor,
                         const SaveOptions& options) {
  Header header = header_for(tensor.shape(), tensor.dtype(), false, options);
  const std::int64_t n = tensor.nnz();
  const kernels::Indices index{tensor.indices()};
  const auto is_listed = [&](std::int64_t p) {
    return header.symmetry == Symmetry::general || index[p] >= index[n + p];
  };
  header.lines =
      header.symmetry == Symmetry::general ? n : kernels::positions_where(n, is_listed).numel();

  visit_kind(kind_of(tensor.dtype()), [&]<class T>(std::type_identity<T>) {
    const SparseTensor wide = tensor.with_values(tensor.values().astype(dtype_of<T>).contiguous());
    if (header.symmetry != Symmetry::general) expect_symmetry<T>(wide, header);
    const T* values = wide.values().data<T>();
    write_text({path, lines_of(header), n, options.progress}, [&](std::int64_t p, char* to) {
      if (!is_listed(p)) return to;
      for (int d = 0; d < tensor.ndim(); ++d) {
        to = put_number(to, index[d * n + p] + 1);
        *to++ = ' ';
      }
      return options.pattern ? to - 1 : put_number(to, values[p]);
    });
  });
}

void write_matrix_market(const std::filesystem::path& path, const Array& array,
                         const SaveOptions& options) {
  const Header header = header_for(array.shape(), array.dtype(), true, options);
  const Symmetry symmetry = header.symmetry;
  const std::int64_t rows = header.rows;
  visit_kind(kind_of(array.dtype()), [&]<class T>(std::type_identity<T>) {
    const Array by_columns = array.transpose(0, -1).copy(dtype_of<T>);
    const T* values = by_columns.data<T>();
    const auto fault =
        parallel_find(symmetry == Symmetry::general ? 0 : array.numel(), [&](std::int64_t i) {
          const bool is_left_out = symmetry == Symmetry::skew_symmetric && i % rows == i / rows;
          return is_left_out ? values[i] != T{}
                             : !mirrors(values[i], values[i % rows * rows + i / rows], symmetry);
        });
    if (fault) fail_to_mirror(symmetry, *fault % rows, *fault / rows);

    const std::int64_t below = symmetry == Symmetry::skew_symmetric ? 1 : 0;
    write_text({path, lines_of(header), array.numel(), options.progress},
               [&](std::int64_t i, char* to) {
                 return symmetry == Symmetry::general || i % rows >= i / rows + below
                            ? put_number(to, values[i])
                            : to;
               });
  });
}

}  // namespace sprat::io
