#include "io/text/input_file.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "io/calls.hpp"
#include "io/text/encoding.hpp"
#include "io/text/gzip.hpp"
#include "platform/files.hpp"

namespace sprat::io {
namespace {

[[noreturn]] void fail_to_read(const std::filesystem::path& path) {
  throw file_error("load", path, {errno, std::generic_category()});
}

Bytes::Source contents_of(const std::filesystem::path& path) {
  if (text_of(path).find('\0') != std::string::npos) kLoad.fail("the path holds a NUL character");
  std::FILE* const opened = open_to_read(path);
  if (opened == nullptr) fail_to_read(path);
  const std::shared_ptr<std::FILE> file{opened, std::fclose};
  return [path, file](std::span<char> buffer) {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get());
    if (std::ferror(file.get()) != 0) fail_to_read(path);
    return count;
  };
}

Bytes::Source unchanged(Bytes& bytes) {
  return [&bytes](std::span<char> buffer) { return bytes.read(buffer); };
}

Bytes::Source as_utf8(Bytes& bytes, const std::optional<std::string>& encoding,
                      const std::string& name) {
  const std::string_view mark = bytes.ahead(2).substr(0, 2);
  const bool is_utf16 = mark == "\xff\xfe" || mark == "\xfe\xff";
  return encoding || is_utf16 ? decoded(bytes, encoding.value_or("UTF-16"), name)
                              : unchanged(bytes);
}

}  // namespace

InputFile::InputFile(Origin origin, const std::optional<std::string>& encoding)
    : origin_(std::move(origin)),
      stored_(contents_of(origin_.path)),
      unpacked_(stored_.ahead(2).starts_with(kGzipMagic) ? gunzipped(stored_, origin_)
                                                         : unchanged(stored_)),
      text_(as_utf8(unpacked_, encoding, origin_.name)) {
  if (text_.ahead(3).starts_with("\xef\xbb\xbf")) text_.skip(3);
  std::error_code unknown;
  size_ = std::filesystem::file_size(origin_.path, unknown);
  if (unknown) size_ = 0;
}

double InputFile::done() const noexcept {
  return size_ == 0 ? 0 : static_cast<double>(stored_.position()) / static_cast<double>(size_);
}

}  // namespace sprat::io
