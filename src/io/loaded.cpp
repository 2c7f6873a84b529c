#include "io/loaded.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "core/shape.hpp"
#include "dense/cast.hpp"
#include "io/calls.hpp"
#include "sparse/format/entries.hpp"

namespace sprat::io {
namespace {

// A size costs a file a few bytes, so these bound the memory that one can ask for by its size
// alone.
constexpr std::int64_t kFreeOffsets = 1 << 26;
constexpr std::int64_t kOffsetsPerElement = 16;

void expect_few_offsets(const SparseTensor& tensor, std::string_view file, Layout layout) {
  const Dims& shape = geometry_of(tensor).shape;
  const bool by_columns = layout == Layout::csc || layout == Layout::bsc;
  const std::int64_t offsets = volume(shape.without(shape.size() - (by_columns ? 2 : 1)));
  if (offsets <= kFreeOffsets + kOffsetsPerElement * tensor.pattern().elements()) return;
  kLoad.fail(file, " has ", tensor.nnz(), " entries in the shape ", shape, ", for which ", layout,
             " would need ", offsets,
             " offsets; set layout to coo, or for an edge list, set renumber");
}

// A sum that wrapped is a multiple of the dtype's whole range away from the one in float64.
void expect_sums_to_fit(const SparseTensor& tensor, std::string_view file) {
  if (kind_of(tensor.dtype()) != Kind::integer || tensor.is_coalesced()) return;
  const double half_range = std::ldexp(0.5, 8 * static_cast<int>(size_of(tensor.dtype())));
  const auto as_doubles = [](const Array& x) { return x.astype(DType::float64).contiguous(); };
  const Array values = as_doubles(tensor.values());
  double bound = 0;
  for (const double x : std::span{values.data<double>(), std::size_t(values.numel())}) {
    bound += std::abs(x);
  }
  if (bound < half_range / 2) return;

  const Array sums = as_doubles(tensor.with_values(values).coalesce().values());
  const Array kept = as_doubles(tensor.coalesce().values());
  if (!std::equal(sums.data<double>(), sums.data<double>() + sums.numel(), kept.data<double>(),
                  [&](double a, double b) { return std::abs(a - b) < half_range; })) {
    kLoad.fail<DTypeError>(file, " has duplicates whose sum ", tensor.dtype(),
                           " cannot hold; set dtype to float64");
  }
}

}  // namespace

Array as_asked(const Array& values, std::string_view file, const LoadOptions& options) {
  const DType dtype = options.dtype.value_or(values.dtype());
  if (std::optional<Array> cast =
          dtype == DType::boolean ? values.astype(dtype) : faithful_cast(values, dtype)) {
    return *std::move(cast);
  }
  kLoad.fail<DTypeError>(file, " holds ", values.dtype(), " values that ", dtype, " cannot hold");
}

SparseTensor as_asked(const SparseTensor& tensor, std::string_view file,
                      const LoadOptions& options) {
  const Layout layout = geometry_of(tensor).ndim() < 2 ? Layout::coo : options.layout;
  if (layout != Layout::coo && layout != tensor.layout()) expect_few_offsets(tensor, file, layout);
  // Duplicates are added up in the wider dtype, so that a narrowing cast checks their sum.
  const auto cast = [&](const SparseTensor& any) {
    return any.with_values(as_asked(any.values(), file, options));
  };
  const DType dtype = options.dtype.value_or(tensor.dtype());
  const bool widens = size_of(dtype) > size_of(tensor.dtype()) ||
                      (dtype == DType::float64 && kind_of(tensor.dtype()) == Kind::integer);
  const SparseTensor terms = widens ? cast(tensor) : tensor;
  expect_sums_to_fit(terms, file);
  return cast(canonical(terms.to(layout, options.blocksize)));
}

}  // namespace sprat::io
