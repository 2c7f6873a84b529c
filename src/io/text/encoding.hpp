// From other encodings to UTF-8, by iconv.
#pragma once

#include <string>
#include <string_view>

#include "io/text/bytes.hpp"

namespace sprat::io {

/// The text of `bytes`, which it borrows. `name` is the file's, for errors.
Bytes::Source decoded(Bytes& bytes, const std::string& encoding, const std::string& name);

bool is_utf8(std::string_view text);

}  // namespace sprat::io
