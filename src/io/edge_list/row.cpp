#include "io/edge_list/row.hpp"

#include <algorithm>
#include <cmath>

#include "io/text/scanner.hpp"

namespace sprat::io {

bool Row::split(std::string_view line, char delimiter) {
  const auto is_padding = [=](char c) {
    return is_blank(c) && (delimiter == kBlanks || c != delimiter);
  };
  const auto is_delimiter = [=](char c) {
    return delimiter == kBlanks ? is_blank(c) : c == delimiter;
  };
  const char* at = line.data();
  const char* const end = at + line.size();
  fields_.clear();
  while ((at = std::find_if_not(at, end, is_padding)) != end) {
    const char* first = at;
    const char* last = nullptr;
    if (*first == '"') {
      last = std::find(++first, end, '"');
      while (end - last > 1 && last[1] == '"') last = std::find(last + 2, end, '"');
      if (last == end) return false;
      at = std::find_if(last + 1, end, is_delimiter);
      if (!std::all_of(last + 1, at, is_blank)) return false;
    } else {
      last = at = std::find_if(first, end, is_delimiter);
    }
    while (first != last && is_blank(*first)) ++first;
    while (first != last && is_blank(last[-1])) --last;
    fields_.emplace_back(first, last);
    if (at != end) ++at;
  }
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
  return true;
}

void Row::drop_comment(std::string_view marks) {
  const auto starts_one = [&](std::string_view field) {
    return !field.empty() && marks.find(field[0]) != std::string_view::npos;
  };
  if (size() > 2)
    fields_.erase(std::find_if(fields_.begin() + 2, fields_.end(), starts_one), fields_.end());
}

std::string unescaped(std::string_view field) {
  std::string text;
  for (std::size_t i = 0; i < field.size(); i += field.substr(i).starts_with("\"\"") ? 2U : 1U)
    text += field[i];
  return text;
}

std::optional<std::int64_t> to_id(std::string_view field) {
  if (const auto integer = to_integer(field)) return integer;
  const std::size_t point = field.find('.');
  const std::optional<double> real = to_real(field);
  if (point == std::string_view::npos || !real || *real != std::trunc(*real) ||
      std::abs(*real) >= 0x1p53)
    return {};

  // 1.000 may be a thousand, and a spreadsheet rounds a long id to the likes of 1.23457E+11.
  const std::size_t mark = std::min(field.find_first_of("eEdD"), field.size());
  const auto decimals = static_cast<std::int64_t>(mark - point - 1);
  const bool is_exact =
      mark == field.size() ? decimals != 3 : to_integer(field.substr(mark + 1)) <= decimals;
  return is_exact ? std::optional{static_cast<std::int64_t>(*real)} : std::nullopt;
}

}  // namespace sprat::io
