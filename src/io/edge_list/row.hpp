#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::io {

/// The delimiter that stands for any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

/// The fields of a line, without the blanks or the double quotes around them, and without the empty
/// ones at its end, with which a spreadsheet pads its rows.
class Row {
 public:
  Row() = default;
  Row(std::string_view line, char delimiter) { split(line, delimiter); }

  /// False if a quote is not closed, or text follows it. The row then has the fields before that.
  bool split(std::string_view line, char delimiter);
  /// Drops the first field after the second that starts with one of the `marks`, and all the rest.
  void drop_comment(std::string_view marks);

  int size() const noexcept { return static_cast<int>(fields_.size()); }
  /// Past its end, the fields are empty.
  std::string_view operator[](int i) const noexcept {
    return i < size() ? fields_[static_cast<std::size_t>(i)] : std::string_view{};
  }

  bool operator==(const Row&) const = default;

 private:
  std::vector<std::string_view> fields_;
};

/// A field with each doubled quote made single.
std::string unescaped(std::string_view field);

/// An integer, or one that a program wrote as a real number without losing a digit, like 7.0.
std::optional<std::int64_t> to_id(std::string_view field);

}  // namespace sprat::io
