#include "io/edge_list/rules/stray_marks.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <vector>

#include "io/calls.hpp"
#include "io/edge_list/fields.hpp"
#include "io/text/numbers.hpp"

namespace sprat::io {
namespace {

// The last is a no-break space.
constexpr auto kStrayMarks = std::to_array<std::string_view>(
    {"(", ")", "[", "]", "{", "}", ",", ";", ":", "|", "->", "--", " ", "\xc2\xa0"});

std::string_view without_outer_marks(std::string_view name) {
  for (std::size_t before = 0; before != name.size();) {
    before = name.size();
    for (const std::string_view mark : kStrayMarks) {
      if (name.starts_with(mark)) name.remove_prefix(mark.size());
      if (name.ends_with(mark)) name.remove_suffix(mark.size());
    }
  }
  return name;
}

std::vector<std::string_view> parts_of(std::string_view name, std::string_view delimiters) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= name.size();) {
    const std::size_t end = std::min(name.find_first_of(delimiters, start), name.size());
    parts.push_back(without_outer_marks(name.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

}  // namespace

void expect_no_stray_marks(std::span<const std::string> names, bool is_adjacency,
                           std::string_view file) {
  // Elsewhere than after an adjacency list's source, a colon is often part of a name, as in 1:250.
  const std::string_view delimiters = is_adjacency ? ",;|\t:" : ",;|\t";
  std::unordered_set<std::string_view> nodes;  // most lists have no marks, and never need it
  const auto is_id = [&](std::string_view part) {
    if (nodes.empty()) nodes.insert(names.begin(), names.end());
    return is_number(part) || nodes.contains(part);
  };
  const auto is_suspect = [&](std::string_view name) {
    if (const std::string_view core = without_outer_marks(name); core != name)
      return core.empty() || is_id(core) || !nodes.insert(core).second;
    if (name.find_first_of(delimiters) == std::string_view::npos) return false;
    const std::vector<std::string_view> parts = parts_of(name, delimiters);
    return is_adjacency ? std::ranges::any_of(parts, is_id) : std::ranges::all_of(parts, is_id);
  };
  const auto suspect = std::ranges::find_if(names, is_suspect);
  if (suspect == names.end()) return;
  kLoad.fail(file, ": the name ", in_quotes(*suspect),
             " looks like ids with punctuation that is not theirs; take that out of the file",
             !is_adjacency && suspect->ends_with(':') ? ", or set adjacency" : "",
             ". Only if it is one node's whole name, set delimiter to the file's");
}

}  // namespace sprat::io
