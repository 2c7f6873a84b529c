#include "io/text/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <system_error>

#include "core/text.hpp"

namespace sprat::io {
namespace {

// The parsers take no plus sign.
std::string_view without_plus(std::string_view text) {
  return text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
}

}  // namespace

const char* parse_real(const char* first, const char* last, double& value) noexcept {
  return fast_float::from_chars(first, last, value).ptr;
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  text = without_plus(text);
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> to_real(std::string_view text) {
  text = without_plus(text);
  double value = 0;
  const char* const stop = parse_real(text.data(), text.data() + text.size(), value);
  const auto length = static_cast<std::size_t>(stop - text.data());
  if (length == 0) return std::nullopt;
  if (length == text.size()) return value;
  if (*stop != 'd' && *stop != 'D') return std::nullopt;
  return to_real(concat(text.substr(0, length), "e", text.substr(length + 1)));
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
