#include "io/fields.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <system_error>

namespace sprat::io {
namespace {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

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

Fields::Fields(const LineReader& reader, std::string_view line) noexcept
    : reader_(reader), rest_(line) {
  skip_blanks();
}

std::string_view Fields::word(std::string_view what) {
  if (empty()) reader_.fail("the line ends before ", what);
  const std::string_view field{rest_.begin(), std::ranges::find_if(rest_, is_blank)};
  rest_.remove_prefix(field.size());
  skip_blanks();
  return field;
}

std::int64_t Fields::integer(std::string_view what) {
  const std::string_view field = word(what);
  std::int64_t value = 0;
  const std::errc error = parse_whole(field, value);
  if (error == std::errc::result_out_of_range) {
    reader_.fail(what, " ", quoted(field), " does not fit in int64");
  }
  if (error != std::errc{}) reader_.fail(what, " ", quoted(field), " is not an integer");
  return value;
}

double Fields::real(std::string_view what) {
  const std::string_view field = word(what);
  double value = 0;
  if (parse_whole(field, value) == std::errc{}) return value;

  std::string respelt{field};
  std::ranges::replace_if(respelt, [](char c) { return c == 'd' || c == 'D'; }, 'e');
  const std::errc error = parse_whole(respelt, value);
  if (error == std::errc::result_out_of_range) return beyond_range(respelt);
  if (error != std::errc{}) {
    const bool comma = field.find(',') != std::string_view::npos;
    reader_.fail(what, " ", quoted(field), " is not a number",
                 comma ? "; the decimal mark is a point, and fields are parted by spaces" : "");
  }
  return value;
}

void Fields::expect_end(std::string_view after_what) {
  if (!empty()) reader_.fail("unexpected ", quoted(rest_), " after ", after_what);
}

void Fields::skip_blanks() noexcept {
  while (!rest_.empty() && is_blank(rest_.front())) rest_.remove_prefix(1);
}

std::string quoted(std::string_view text) {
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
