#pragma once

#include <span>
#include <string>
#include <string_view>

namespace sprat::io {

/// Refuses a name that is likely an id, or several, with some of the file's punctuation still on
/// it: "(0", "a:" beside "a", "->" or "1,2". As a name, it would split a node or invent one.
void expect_no_stray_marks(std::span<const std::string> names, bool is_adjacency,
                           std::string_view file);

}  // namespace sprat::io
