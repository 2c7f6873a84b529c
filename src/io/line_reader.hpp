#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/call.hpp"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace sprat::io {

/// The lines of a text file, plain or gzip, in bounded memory. They may end in LF, CRLF or CR, and
/// a UTF-8 byte-order mark is dropped.
class LineReader {
 public:
  static constexpr std::size_t kLongestLine = std::size_t{1} << 20;

  explicit LineReader(const std::filesystem::path& path);

  /// The next line, without its end, valid until the next call. Nothing at the end of the file.
  std::optional<std::string_view> next();

  /// Throws an error that names the file and the line last read.
  template <class... Parts>
  [[noreturn, gnu::cold]] void fail(const Parts&... parts) const {
    Call{"load"}.fail(path_, ", line ", line_ > 0 ? line_ : 1, ": ", parts...);
  }

 private:
  void refill();

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_;
  std::string_view unread_;
  std::int64_t line_ = 0;
  bool exhausted_ = false;
};

}  // namespace sprat::io
