#include "io/text/input_file.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>
#include <vector>

#include "io/calls.hpp"

namespace sprat::io {
namespace {

[[noreturn]] void fail_to_read(const std::string& path) {
  throw std::filesystem::filesystem_error{"load", path, {errno, std::generic_category()}};
}

char* put_utf8(char32_t code, char* to) {
  const int more = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  *to++ = static_cast<char>(more == 0 ? code : (0xff80U >> more) | (code >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) *to++ = static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f));
  return to;
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    : path_(path.string()), file_(nullptr, gzclose) {
  if (path_.find('\0') != std::string::npos) kLoad.fail("the path holds a NUL character");
  file_.reset(gzopen(path_.c_str(), "rbe"));
  if (!file_) fail_to_read(path_);
  gzbuffer(file_.get(), 1U << 16);
  std::error_code unknown;
  size_ = std::filesystem::file_size(path, unknown);
  if (unknown) size_ = 0;

  std::string start(3, '\0');
  start.resize(read_bytes(start));
  if (start.starts_with("\xff\xfe")) encoding_ = Encoding::utf16_little;
  if (start.starts_with("\xfe\xff")) encoding_ = Encoding::utf16_big;
  if (start != "\xef\xbb\xbf") ahead_ = start.substr(encoding_ == Encoding::utf8 ? 0 : 2);
}

std::size_t InputFile::read(std::span<char> buffer) {
  return encoding_ == Encoding::utf8 ? read_bytes(buffer) : read_utf16(buffer);
}

bool InputFile::at_end() const noexcept { return ahead_.empty() && gzeof(file_.get()) != 0; }

double InputFile::done() const noexcept {
  return size_ == 0 ? 0 : static_cast<double>(gzoffset(file_.get())) / static_cast<double>(size_);
}

std::size_t InputFile::read_bytes(std::span<char> buffer) {
  const std::size_t kept = std::exchange(ahead_, {}).copy(buffer.data(), buffer.size());
  const int count =
      gzread(file_.get(), buffer.data() + kept, static_cast<unsigned>(buffer.size() - kept));
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail_to_read(path_);
  if (status != Z_OK) {
    kLoad.fail(path_, ": the gzip data is ", status == Z_BUF_ERROR ? "truncated" : "corrupt");
  }
  return kept + static_cast<std::size_t>(count);
}

std::size_t InputFile::read_utf16(std::span<char> buffer) {
  std::vector<char> bytes(buffer.size() / 4 * 2);  // a unit gives at most four bytes
  bytes.resize(read_bytes(bytes));
  bool is_valid = bytes.size() % 2 == 0;
  const std::size_t upper = encoding_ == Encoding::utf16_big ? 0 : 1;
  const auto byte = [&](std::size_t i) { return char32_t{static_cast<unsigned char>(bytes[i])}; };
  char* to = buffer.data();
  for (std::size_t i = 0; is_valid && i < bytes.size(); i += 2) {
    const char32_t unit = byte(i + upper) << 8 | byte(i + 1 - upper);
    const char32_t high = std::exchange(high_half_, (unit & 0xfc00) == 0xd800 ? unit : 0);
    is_valid = (high != 0) == ((unit & 0xfc00) == 0xdc00);
    if (high_half_ != 0) continue;
    to = put_utf8(high == 0 ? unit : 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)), to);
  }
  if (!is_valid || (high_half_ != 0 && at_end()))
    kLoad.fail(path_, ": the UTF-16 text is truncated or corrupt");
  return static_cast<std::size_t>(to - buffer.data());
}

}  // namespace sprat::io
