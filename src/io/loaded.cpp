#include "io/loaded.hpp"

#include <optional>
#include <utility>

#include "core/shape.hpp"
#include "dense/cast.hpp"
#include "io/calls.hpp"
#include "sparse/entries.hpp"

namespace sprat::io {
namespace {

// A size costs a file a few bytes, so these bound the memory that one can ask for by its size
// alone.
constexpr std::int64_t kFreeOffsets = 1 << 26;
constexpr std::int64_t kOffsetsPerElement = 16;

void expect_few_offsets(const SparseTensor& tensor, const std::filesystem::path& path,
                        Layout layout) {
  const Dims& shape = geometry_of(tensor).shape;
  const bool by_columns = layout == Layout::csc || layout == Layout::bsc;
  const std::int64_t offsets = volume(shape.without(shape.size() - (by_columns ? 2 : 1)));
  if (offsets <= kFreeOffsets + kOffsetsPerElement * tensor.pattern().elements()) return;
  kLoad.fail(path.string(), " has ", tensor.nnz(), " entries in the shape ", shape, ", for which ",
             layout, " would need ", offsets,
             " offsets; set layout to coo, or for an edge list, set renumber");
}

}  // namespace

Array as_asked(const Array& values, const std::filesystem::path& path, const LoadOptions& options) {
  const DType dtype = options.dtype.value_or(values.dtype());
  if (std::optional<Array> cast =
          dtype == DType::boolean ? values.astype(dtype) : faithful_cast(values, dtype)) {
    return *std::move(cast);
  }
  kLoad.fail<DTypeError>(path.string(), " holds ", values.dtype(), " values that ", dtype,
                         " cannot hold");
}

SparseTensor as_asked(const SparseTensor& tensor, const std::filesystem::path& path,
                      const LoadOptions& options) {
  const Layout layout = geometry_of(tensor).ndim() < 2 ? Layout::coo : options.layout;
  if (layout != Layout::coo && layout != tensor.layout()) expect_few_offsets(tensor, path, layout);
  // Duplicates are added up in the wider dtype, so that a narrowing cast checks their sum.
  const auto cast = [&](const SparseTensor& any) {
    return any.with_values(as_asked(any.values(), path, options));
  };
  const bool widens = options.dtype && size_of(*options.dtype) > size_of(tensor.dtype());
  return cast(canonical((widens ? cast(tensor) : tensor).to(layout, options.blocksize)));
}

}  // namespace sprat::io
