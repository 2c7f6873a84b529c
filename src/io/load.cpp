#include "core/call.hpp"
#include "io/matrix_market.hpp"
#include "sprat/io.hpp"

namespace sprat {
namespace {

Layout layout_for(int ndim, const LoadOptions& options) {
  return ndim == 1 ? Layout::coo : options.layout;
}

}  // namespace

std::variant<SparseTensor, Array> load_any(const std::filesystem::path& path,
                                           const LoadOptions& options) {
  io::LineReader reader{path};
  const io::Header header = io::read_header(reader);
  if (header.field == io::Field::complex && options.dtype &&
      kind_of(*options.dtype) != Kind::complex) {
    Call{"load"}.fail<DTypeError>(path.string(), " holds complex values, which ", *options.dtype,
                                  " cannot");
  }

  const auto body = io::read_body(reader, header);
  if (const auto* dense = std::get_if<Array>(&body)) {
    return dense->astype(options.dtype.value_or(dense->dtype()));
  }
  const auto& listed = std::get<SparseTensor>(body);
  const SparseTensor cast = listed.astype(options.dtype.value_or(listed.dtype()));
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
