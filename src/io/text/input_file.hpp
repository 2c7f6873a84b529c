#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "io/origin.hpp"
#include "io/text/bytes.hpp"

namespace sprat::io {

/// A file's text as UTF-8, without a byte-order mark. It may be gzip.
class InputFile {
 public:
  /// Without an `encoding` it is UTF-8, unless it starts with UTF-16's mark.
  InputFile(Origin origin, const std::optional<std::string>& encoding);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// Fills `buffer`, unless the text ends first.
  std::size_t read(std::span<char> buffer) { return text_.read(buffer); }

  const std::string& name() const noexcept { return origin_.name; }
  /// The share that has been read, or 0 if the size is not known.
  double done() const noexcept;

 private:
  Origin origin_;
  Bytes stored_;
  Bytes unpacked_;
  Bytes text_;
  std::uintmax_t size_ = 0;
};

}  // namespace sprat::io
