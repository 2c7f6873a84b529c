#include "io/edge_list/fields.hpp"

#include <algorithm>
#include <cmath>

#include "io/text/numbers.hpp"

namespace sprat::io {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// Of a whole number that is written as 7.0 or as 1.5e+03. Without a sign, 2E3 is rather a name.
std::optional<double> whole_real(std::string_view field) {
  const std::optional<double> real = to_real(field);
  if (!real || !std::isfinite(*real) || *real != std::trunc(*real)) return std::nullopt;
  return field.find_first_of(".+") == kNone ? std::nullopt : real;
}

// A spreadsheet rounds from 1E+11 on. R writes 1e+05 only where that is exact, and shorter.
bool may_lack_digits(std::string_view field, double value) {
  if (std::abs(value) >= 0x1p53) return true;
  const std::size_t mark = field.find_first_of("eEdD");
  if (mark == kNone) return false;
  const std::size_t digits = std::to_string(static_cast<std::int64_t>(std::abs(value))).size();
  const auto written =
      static_cast<std::size_t>(std::ranges::count_if(field.substr(0, mark), is_digit));
  return written < digits && (std::abs(value) >= 1e11 || field.size() >= digits);
}

// "1", "12,345" or "123,456,789".
bool has_groups_of_three(std::string_view digits, char separator) {
  if (digits.starts_with('-') || digits.starts_with('+')) digits.remove_prefix(1);
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if ((digits.size() - i) % 4 == 0 ? digits[i] != separator : !is_digit(digits[i])) return false;
  }
  return digits[0] != '0' && digits[0] != separator;
}

std::string_view without(std::string_view marks, std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(marks), text.size()));
  return text.substr(0, text.find_last_not_of(marks) + 1);
}

// The length of a dict's first item, which ends at a comma outside any quotes and brackets.
std::size_t item_length(std::string_view items) {
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const char c = items[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (c == ',' && depth == 0) {
      return i;
    } else {
      depth +=
          (c == '(' || c == '[' || c == '{' ? 1 : 0) - (c == ')' || c == ']' || c == '}' ? 1 : 0);
    }
  }
  return items.size();
}

}  // namespace

bool is_number(std::string_view field) { return to_real(field).has_value(); }
bool is_any_number(std::string_view field) { return is_number(field) || with_point(field, ','); }

bool is_missing(std::string_view field) {
  const std::string text = lowercase(without("#<>?-. ", field));
  return text.empty() || text == "na" || text == "n/a" || text == "null" || text == "none";
}

bool may_be_weight(std::string_view field) {
  if (is_number(field) || is_dict(field)) return true;
  const std::string_view amount = without("+-\u2212.,<>~('$\u20ac\u00a3\u00a5 ", field);
  const auto is_in_dates = [](char c) { return c == '-' || c == '/' || c == ':'; };
  const bool is_date = std::ranges::count_if(amount, is_in_dates) > 1;
  return !amount.empty() && is_digit(amount[0]) && !is_date;
}

std::optional<std::int64_t> to_id(std::string_view field) {
  if (const auto integer = to_integer(field)) return integer;
  const std::optional<double> real = whole_real(field);
  const bool may_be_thousands = field.size() > 4 && field[field.size() - 4] == '.';
  if (!real || may_be_thousands || may_lack_digits(field, *real)) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

bool is_rounded_id(std::string_view field) {
  const std::optional<double> real = is_whole_number(field) ? std::nullopt : whole_real(field);
  return real && may_lack_digits(field, *real);
}

std::optional<std::string> with_point(std::string_view field, char decimal) {
  const char separator = decimal == '.' ? ',' : '.';
  const std::string_view whole = field.substr(0, field.find(decimal));
  std::string text{field};
  if (const std::size_t last = field.rfind(separator); last != kNone) {
    if (last >= whole.size() || !has_groups_of_three(whole, separator)) return std::nullopt;
    std::erase(text, separator);
  }
  std::ranges::replace(text, decimal, '.');
  return to_real(text) ? std::optional{text} : std::nullopt;
}

std::optional<std::string_view> attribute_in(std::string_view dict, std::string_view key) {
  for (std::string_view items = dict.substr(1, dict.size() - 2); !items.empty();) {
    const std::string_view item = items.substr(0, item_length(items));
    items.remove_prefix(std::min(item.size() + 1, items.size()));
    const std::size_t colon = item.find(':');
    if (colon == kNone || without(" '\"", item.substr(0, colon)) != key) continue;
    const std::string_view value = without(" ", item.substr(colon + 1));
    // NumPy's scalars are written as np.float64(2.5).
    return value.starts_with("np.") ? without(")", value.substr(value.find('(') + 1)) : value;
  }
  return std::nullopt;
}

std::optional<bool> to_undirected(std::string_view field) {
  const std::string type = lowercase(field);
  if (type == "undirected" || type == "mutual") return true;
  return type == "directed" ? std::optional{false} : std::nullopt;
}

}  // namespace sprat::io
