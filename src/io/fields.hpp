#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/line_reader.hpp"

namespace sprat::io {

/// The fields of one line, between spaces or tabs. A field is read whole or is an error, which says
/// `what` was expected.
class Fields {
 public:
  Fields(const LineReader& reader, std::string_view line) noexcept;

  bool empty() const noexcept { return rest_.empty(); }
  bool starts_with(char c) const noexcept { return rest_.starts_with(c); }

  std::string_view word(std::string_view what);
  std::int64_t integer(std::string_view what);
  /// Also takes Fortran's exponents, as in 1.5D+02. Past float64's range it gives infinity or zero.
  double real(std::string_view what);

  void expect_end(std::string_view after_what);

 private:
  void skip_blanks() noexcept;

  const LineReader& reader_;
  std::string_view rest_;
};

/// A file's text for an error: in quotes, shortened, and printable.
std::string quoted(std::string_view text);

}  // namespace sprat::io
