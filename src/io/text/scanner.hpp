#pragma once

#include <cstdint>
#include <string_view>

#include "io/calls.hpp"
#include "io/text/numbers.hpp"

namespace sprat::io {

inline constexpr std::int64_t kLongestLine = 1 << 20;

constexpr bool is_blank(char c) noexcept { return c == ' ' || c == '\t'; }
constexpr bool is_line_end(char c) noexcept { return c == '\n' || c == '\r'; }

/// Walks some lines of a file, and the fields between their spaces or tabs. Every line ends in LF,
/// CRLF or CR, the last one too, so nothing else needs to look out for the end of the text.
///
/// A field that is not as expected is an error, which names the line and `what` the field is.
class Scanner {
 public:
  Scanner(std::string_view path, std::string_view text, std::int64_t lines_before) noexcept
      : path_(path), at_(text.data()), end_(at_ + text.size()), line_(lines_before) {}

  /// Leaves any line that it is on, for the first field of the next. False if there is none.
  bool next_line() {
    if (start_ != nullptr) leave_line();
    if (at_ == end_) return false;
    start_ = at_;
    ++line_;
    skip_blanks();
    return true;
  }

  std::int64_t line_number() const noexcept { return line_; }
  /// The whole of this line, without its end.
  std::string_view line() const noexcept { return {start_, line_end()}; }
  /// No fewer than the lines that are left.
  std::int64_t most_lines() const noexcept;

  char peek() const noexcept { return *at_; }
  bool has_field() const noexcept { return !is_line_end(*at_); }

  std::string_view word(std::string_view what);

  std::int64_t integer(std::string_view what) {
    constexpr int kSafeDigits = 18;
    const char* stop = at_;
    std::uint64_t value = 0;
    for (; is_digit(*stop); ++stop) value = value * 10 + static_cast<unsigned>(*stop - '0');
    if (stop == at_ || stop - at_ > kSafeDigits || !take_until(stop)) return unusual_integer(what);
    return static_cast<std::int64_t>(value);
  }

  double real(std::string_view what) {
    double value = 0;
    const char* const stop = parse_real(at_, end_, value);
    return stop != at_ && take_until(stop) ? value : unusual_real(what);
  }

  void expect_end(std::string_view after_what) const {
    if (has_field()) fail("unexpected ", in_quotes({at_, line_end()}), " after ", after_what);
  }

  template <class... Parts>
  [[noreturn, gnu::cold]] void fail(const Parts&... parts) const {
    kLoad.fail(path_, ", line ", line_ > 0 ? line_ : 1, ": ", parts...);
  }

 private:
  void skip_blanks() noexcept {
    while (is_blank(*at_)) ++at_;
  }

  const char* line_end() const noexcept {
    const char* end = at_;
    while (!is_line_end(*end)) ++end;
    return end;
  }

  void leave_line() {
    at_ = line_end();
    if (at_ - start_ > kLongestLine) fail("the line is longer than ", kLongestLine, " bytes");
    start_ = nullptr;
    at_ += *at_ == '\r' && at_ + 1 != end_ && at_[1] == '\n' ? 2 : 1;
  }

  // Moves on to the next field, if this one ends at `stop`.
  bool take_until(const char* stop) noexcept {
    if (!is_blank(*stop) && !is_line_end(*stop)) return false;
    at_ = stop;
    skip_blanks();
    return true;
  }

  std::int64_t unusual_integer(std::string_view what);
  double unusual_real(std::string_view what);

  std::string_view path_;
  const char* start_ = nullptr;  // of the line that it is on, if any
  const char* at_;
  const char* end_;
  std::int64_t line_;
};

}  // namespace sprat::io
