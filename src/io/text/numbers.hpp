// Between numbers and text. A field is read whole, or not at all.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sprat::io {

constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }

/// Reads the number that starts at `first`, and returns its end, which is `first` if there is none.
const char* parse_real(const char* first, const char* last, double& value) noexcept;

std::optional<std::int64_t> to_integer(std::string_view text);

/// Also takes Fortran's exponents, as in 1.5D+02. Past float64's range it gives infinity or zero.
std::optional<double> to_real(std::string_view text);

/// Whether it is digits, with any sign, however many.
bool is_whole_number(std::string_view text) noexcept;

std::string lowercase(std::string_view text);

/// A file's text for an error: in quotes, shortened, and printable.
std::string in_quotes(std::string_view text);

}  // namespace sprat::io
