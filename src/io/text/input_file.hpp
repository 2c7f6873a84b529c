#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace sprat::io {

/// A file's text as UTF-8, without a byte-order mark. It may be gzip, and UTF-16 if it has one.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// Fills the front of `buffer`, which has room for some characters.
  std::size_t read(std::span<char> buffer);

  bool at_end() const noexcept;
  const std::string& path() const noexcept { return path_; }
  /// The share that has been read, or 0 if the size is not known.
  double done() const noexcept;

 private:
  enum class Encoding : std::uint8_t { utf8, utf16_little, utf16_big };

  std::size_t read_bytes(std::span<char> buffer);
  std::size_t read_utf16(std::span<char> buffer);

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::uintmax_t size_ = 0;
  Encoding encoding_ = Encoding::utf8;
  std::string ahead_;       // bytes that were read in search of a mark
  char32_t high_half_ = 0;  // of a UTF-16 pair that the last read cut
};

}  // namespace sprat::io
