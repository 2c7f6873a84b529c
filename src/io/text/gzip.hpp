// A gzip file is any number of members, one after another, so threads can each compress their own.
// Such a file could be cut between two members unnoticed. So in the header of each but the last,
// sprat writes an extra field, "SP", which says that more follow. Other programs pass over it.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "io/origin.hpp"
#include "io/text/bytes.hpp"

namespace sprat::io {

inline constexpr std::string_view kGzipMagic = "\x1f\x8b";

/// What `packed` holds, up to the origin's limit. It borrows both.
Bytes::Source gunzipped(Bytes& packed, const Origin& origin);

/// One member, in `room`, which is an eighth larger than the text. Nothing if zlib has no memory.
std::optional<std::string_view> gzip_member(std::string_view text, bool is_last,
                                            std::span<char> room) noexcept;

}  // namespace sprat::io
