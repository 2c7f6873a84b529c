// From what a file holds to what the caller asked for.
#pragma once

#include <string_view>

#include "sprat/io.hpp"

namespace sprat::io {

/// Values may be rounded on their way into the dtype that was asked for, but not otherwise changed.
Array as_asked(const Array& values, std::string_view file, const LoadOptions& options);

/// Canonical. A layout whose offsets would far outnumber the entries is refused.
SparseTensor as_asked(const SparseTensor& tensor, std::string_view file,
                      const LoadOptions& options);

}  // namespace sprat::io
