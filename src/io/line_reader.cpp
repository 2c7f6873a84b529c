#include "io/line_reader.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace sprat::io {
namespace {

[[noreturn]] void fail_to_read(const std::string& path) {
  throw std::filesystem::filesystem_error{"load", path, {errno, std::generic_category()}};
}

}  // namespace

LineReader::LineReader(const std::filesystem::path& path)
    : path_(path.string()), file_(nullptr, gzclose), buffer_(kLongestLine) {
  if (path_.find('\0') != std::string::npos) Call{"load"}.fail("the path holds a NUL character");
  file_.reset(gzopen(path_.c_str(), "rbe"));
  if (!file_) fail_to_read(path_);
  gzbuffer(file_.get(), 1U << 17);
  refill();
  if (unread_.starts_with("\xef\xbb\xbf")) unread_.remove_prefix(3);
  if (unread_.starts_with("\xff\xfe") || unread_.starts_with("\xfe\xff")) {
    fail("the file is UTF-16; save it as UTF-8");
  }
}

std::optional<std::string_view> LineReader::next() {
  for (;;) {
    const auto length = static_cast<std::size_t>(
        std::ranges::find_if(unread_, [](char c) { return c == '\n' || c == '\r'; }) -
        unread_.begin());
    // One more character must be in sight, to tell CR from CRLF.
    if (length + 1 >= unread_.size() && !exhausted_) {
      refill();
      continue;
    }
    if (unread_.empty()) return std::nullopt;
    const std::string_view line = unread_.substr(0, length);
    unread_.remove_prefix(length);
    unread_.remove_prefix(unread_.starts_with("\r\n") ? 2
                                                      : std::min<std::size_t>(unread_.size(), 1));
    ++line_;
    return line;
  }
}

void LineReader::refill() {
  const std::size_t kept = unread_.size();
  if (kept == buffer_.size()) {
    ++line_;
    fail("the line is longer than ", kLongestLine, " bytes");
  }
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  const int count =
      gzread(file_.get(), buffer_.data() + kept, static_cast<unsigned>(buffer_.size() - kept));
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail_to_read(path_);
  if (status != Z_OK) {
    Call{"load"}.fail(path_, ": the gzip data is ",
                      status == Z_BUF_ERROR ? "truncated" : "corrupt");
  }
  exhausted_ = count == 0;
  unread_ = {buffer_.data(), kept + static_cast<std::size_t>(count)};
}

}  // namespace sprat::io
