#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace sprat::io {

/// A stream of bytes, in which a reader can look ahead.
class Bytes {
 public:
  /// Fills the front of a buffer of many bytes, and returns how much. That is 0 only at the end.
  using Source = std::function<std::size_t(std::span<char>)>;

  explicit Bytes(Source source) : source_(std::move(source)) {}

  /// The next bytes, which stay unread: `least` or more, which is few, unless the stream ends.
  std::string_view ahead(std::size_t least = 1);
  /// Passes over some of those.
  void skip(std::size_t count) noexcept;

  /// Fills `buffer`, unless the stream ends first.
  std::size_t read(std::span<char> buffer);

  /// How many have been read or passed over.
  std::int64_t position() const noexcept { return position_; }

 private:
  Source source_;
  std::vector<char> buffer_;
  std::string_view ahead_;
  std::int64_t position_ = 0;
};

}  // namespace sprat::io
