#include "io/text/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <system_error>

#include "core/text.hpp"

namespace sprat::io {
namespace {

// `from_chars` refuses a plus sign, and accepts a prefix.
template <class T>
std::errc parse_whole(std::string_view text, T& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return stop == text.data() + text.size() ? error : std::errc::invalid_argument;
}

// Of a well-formed number that float64 cannot hold: infinity or zero, with its sign.
double beyond_range(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_of("eE"));
  double magnitude = static_cast<double>(std::min(digits.find('.'), digits.size())) -
                     static_cast<double>(digits.find_first_of("123456789"));
  if (digits.size() < text.size()) {
    const std::string_view power = text.substr(digits.size() + 1);
    double exponent = 0;
    if (parse_whole(power, exponent) != std::errc{}) exponent = power.starts_with('-') ? -1e9 : 1e9;
    magnitude += exponent;
  }
  return std::copysign(magnitude > 0 ? std::numeric_limits<double>::infinity() : 0.0,
                       text.starts_with('-') ? -1.0 : 1.0);
}

}  // namespace

std::optional<std::int64_t> to_integer(std::string_view text) {
  std::int64_t value = 0;
  return parse_whole(text, value) == std::errc{} ? std::optional{value} : std::nullopt;
}

std::optional<double> to_real(std::string_view text) {
  double value = 0;
  if (parse_whole(text, value) == std::errc{}) return value;

  std::string respelt{text};
  std::ranges::replace_if(respelt, [](char c) { return c == 'd' || c == 'D'; }, 'e');
  const std::errc error = parse_whole(respelt, value);
  if (error == std::errc::result_out_of_range) return beyond_range(respelt);
  return error == std::errc{} ? std::optional{value} : std::nullopt;
}

bool is_whole_number(std::string_view text) noexcept {
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

std::string lowercase(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string shown;
  for (const char c : text.substr(0, kLongest)) {
    const std::size_t byte = static_cast<unsigned char>(c);
    shown += c >= ' ' && c <= '~' ? std::string{c}
                                  : std::string{'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
  }
  return concat("'", shown, text.size() > kLongest ? "...'" : "'");
}

}  // namespace sprat::io
