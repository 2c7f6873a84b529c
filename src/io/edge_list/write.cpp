#include <algorithm>
#include <string>

#include "io/calls.hpp"
#include "io/edge_list/declarations.hpp"
#include "io/edge_list/format.hpp"
#include "io/listing.hpp"
#include "io/text/text_writer.hpp"
#include "kernels/index/scan.hpp"

namespace sprat::io {
namespace {

// CSV has no comments, so it gets the shape only if that would be lost.
std::string head_of(const SparseTensor& matrix, char delimiter, bool has_weights) {
  const kernels::IndexSummary ids = kernels::summarize(matrix.indices());
  const bool is_implied =
      matrix.nnz() > 0 && ids.least != 1 && matrix.shape() == Dims::filled(2, ids.least_size());
  std::string shape = concat(kShapeComment, matrix.size(0), " x ", matrix.size(1), "\n");
  if (delimiter == kBlanks.mark) return shape;
  std::string names = has_weights ? "source target weight\n" : "source target\n";
  std::ranges::replace(names, ' ', delimiter);
  return is_implied ? names : shape + names;
}

}  // namespace

void write_edge_list(const std::filesystem::path& path, const SparseTensor& matrix, char delimiter,
                     const SaveOptions& options) {
  if (matrix.ndim() != 2)
    kSave.fail("an edge list holds a matrix, but the shape is ", matrix.shape(),
               "; use .mtx or .npz");
  if (options.symmetry != Symmetry::general) kSave.fail("only Matrix Market has symmetry");
  if (kind_of(matrix.dtype()) == Kind::complex && !options.pattern) {
    kSave.fail<DTypeError>("an edge list cannot hold ", matrix.dtype(),
                           " weights; use .mtx or .npz");
  }

  const std::int64_t n = matrix.nnz();
  const kernels::Indices index{matrix.indices()};
  visit_kind(kind_of(matrix.dtype()), [&]<class T>(std::type_identity<T>) {
    const Array wide = matrix.values().astype(dtype_of<T>).contiguous();
    const T* weights = wide.data<T>();
    write_text({path, head_of(matrix, delimiter, !options.pattern), n, options.progress},
               [&](std::int64_t p, char* to) {
                 to = put_number(to, index[p]);
                 *to++ = delimiter;
                 to = put_number(to, index[n + p]);
                 if (options.pattern) return to;
                 *to++ = delimiter;
                 char* const end = put_number(to, weights[p]);
                 const bool would_be_integer = !std::is_integral_v<T> && is_whole_number({to, end});
                 return would_be_integer ? std::copy_n(".0", 2, end) : end;
               });
  });
}

}  // namespace sprat::io
