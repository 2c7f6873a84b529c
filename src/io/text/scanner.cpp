#include "io/text/scanner.hpp"

namespace sprat::io {

std::int64_t Scanner::most_lines() const noexcept {
  // A byte holds the count for this many, so the inner loop takes a whole vector at a time.
  constexpr std::ptrdiff_t kRun = 240;
  std::int64_t count = kRun;
  for (const char* run = at_; end_ - run >= kRun; run += kRun) {
    std::uint8_t ends = 0;
    for (std::ptrdiff_t i = 0; i < kRun; ++i)
      ends += static_cast<std::uint8_t>(run[i] <= '\r' && run[i] >= '\n');
    count += ends;
  }
  return count;
}

std::string_view Scanner::word(std::string_view what) {
  if (!has_field()) fail("the line ends before ", what);
  const char* first = at_;
  const char* stop = first;
  while (!take_until(stop)) ++stop;
  return {first, stop};
}

std::int64_t Scanner::unusual_integer(std::string_view what) {
  const std::string_view field = word(what);
  if (const auto value = to_integer(field)) return *value;
  fail(what, " ", in_quotes(field),
       is_whole_number(field) ? " does not fit in int64" : " is not an integer");
}

double Scanner::unusual_real(std::string_view what) {
  const std::string_view field = word(what);
  if (const auto value = to_real(field)) return *value;
  const bool has_comma = field.find(',') != std::string_view::npos;
  fail(what, " ", in_quotes(field), " is not a number",
       has_comma ? "; the decimal mark is a point, and fields are parted by spaces" : "");
}

}  // namespace sprat::io
