#include "io/edge_list/row.hpp"

#include <algorithm>

#include "io/text/scanner.hpp"

namespace sprat::io {
namespace {

// The next delimiter, or `end`.
const char* field_end(const char* at, const char* end, Delimiter delimiter) {
  if (delimiter == kBlanks) return std::find_if(at, end, is_blank);
  if (delimiter.is_doubled) return std::search_n(at, end, 2, delimiter.mark);
  while (at != end && *at != delimiter.mark) ++at;
  return at;
}

}  // namespace

bool Row::split(std::string_view line, Delimiter delimiter) {
  const auto is_padding = [=](char c) {
    return is_blank(c) && (delimiter == kBlanks || c != delimiter.mark);
  };
  const char* at = line.data();
  const char* const end = at + line.size();
  fields_.clear();
  padding_ = 0;
  while ((at = std::find_if_not(at, end, is_padding)) != end) {
    const char* first = at;
    const char* last = nullptr;
    if (*first == '"') {
      last = std::find(++first, end, '"');
      while (end - last > 1 && last[1] == '"') last = std::find(last + 2, end, '"');
      if (last == end) return false;
      at = field_end(last + 1, end, delimiter);
      if (!std::all_of(last + 1, at, is_blank)) return false;
    } else if (*first == '{' && size() >= 2 && line[line.find_last_not_of(" \t")] == '}') {
      last = at = end;
    } else {
      last = at = field_end(first, end, delimiter);
    }
    while (first != last && is_blank(*first)) ++first;
    while (first != last && is_blank(last[-1])) --last;
    fields_.emplace_back(first, last);
    padding_ = at != end && delimiter != kBlanks ? 1 : 0;
    if (at != end) at += delimiter.is_doubled ? 2 : 1;
  }
  for (; !fields_.empty() && fields_.back().empty(); ++padding_) fields_.pop_back();
  return true;
}

void Row::drop_comment(std::string_view marks, int kept) {
  const auto starts_one = [&](std::string_view field) {
    return !field.empty() && marks.find(field[0]) != std::string_view::npos;
  };
  if (size() > kept)
    fields_.erase(std::find_if(fields_.begin() + kept, fields_.end(), starts_one), fields_.end());
}

std::string unescaped(std::string_view field) {
  std::string text;
  for (std::size_t i = 0; i < field.size(); i += field.substr(i).starts_with("\"\"") ? 2U : 1U)
    text += field[i];
  return text;
}

}  // namespace sprat::io
