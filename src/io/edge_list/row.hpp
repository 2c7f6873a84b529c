#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::io {

struct Delimiter {
  char mark;
  bool is_doubled = false;  ///< As in "1::2::5".

  bool operator==(const Delimiter&) const = default;
};

/// Stands for any run of spaces and tabs.
inline constexpr Delimiter kBlanks{' '};

/// The fields of a line, without the blanks or the double quotes around them, and without the empty
/// ones at its end, with which a spreadsheet pads its rows. Braces that end the line are one field.
class Row {
 public:
  Row() = default;
  Row(std::string_view line, Delimiter delimiter) { split(line, delimiter); }

  /// False if a quote is not closed, or text follows it. The row then has the fields before that.
  bool split(std::string_view line, Delimiter delimiter);
  /// Drops the first field that starts with one of the `marks`, but for the first `kept`, and all
  /// the rest.
  void drop_comment(std::string_view marks, int kept);

  int size() const noexcept { return static_cast<int>(fields_.size()); }
  /// With the empty fields at its end.
  int padded_size() const noexcept { return size() + padding_; }

  /// Past its end, the fields are empty.
  std::string_view operator[](int i) const noexcept {
    return i < size() ? fields_[static_cast<std::size_t>(i)] : std::string_view{};
  }
  auto begin() const noexcept { return fields_.begin(); }
  auto end() const noexcept { return fields_.end(); }

 private:
  std::vector<std::string_view> fields_;
  int padding_ = 0;
};

/// A field with each doubled quote made single.
std::string unescaped(std::string_view field);

}  // namespace sprat::io
