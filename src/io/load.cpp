#include <optional>
#include <utility>

#include "core/call.hpp"
#include "dense/cast.hpp"
#include "io/matrix_market.hpp"
#include "sprat/construct.hpp"
#include "sprat/io.hpp"

namespace sprat {
namespace {

Layout layout_for(int ndim, const LoadOptions& options) {
  return ndim == 1 ? Layout::coo : options.layout;
}

// Values may be rounded on their way into the dtype that was asked for, but not otherwise changed.
Array cast_values(const Array& values, const std::filesystem::path& path,
                  const LoadOptions& options) {
  const DType dtype = options.dtype.value_or(values.dtype());
  if (std::optional<Array> cast =
          dtype == DType::boolean ? values.astype(dtype) : faithful_cast(values, dtype)) {
    return *std::move(cast);
  }
  Call{"load"}.fail<DTypeError>(path.string(), " holds ", values.dtype(), " values that ", dtype,
                                " cannot hold");
}

}  // namespace

std::variant<SparseTensor, Array> load_any(const std::filesystem::path& path,
                                           const LoadOptions& options) {
  io::LineReader reader{path};
  const io::Header header = io::read_header(reader);
  const auto body = io::read_body(reader, header);
  if (const auto* dense = std::get_if<Array>(&body)) return cast_values(*dense, path, options);
  const auto& listed = std::get<SparseTensor>(body);
  const SparseTensor cast = listed.with_values(cast_values(listed.values(), path, options));
  const Layout layout = layout_for(cast.ndim(), options);
  return layout == Layout::coo ? cast.coalesce() : cast.to(layout);
}

SparseTensor load(const std::filesystem::path& path, const LoadOptions& options) {
  const auto loaded = load_any(path, options);
  const auto* dense = std::get_if<Array>(&loaded);
  if (dense == nullptr) return std::get<SparseTensor>(loaded);
  return sparse(*dense, {.layout = layout_for(dense->ndim(), options)});
}

}  // namespace sprat
