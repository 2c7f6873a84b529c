#include "io/text/bytes.hpp"

#include <string>

namespace sprat::io {
namespace {

constexpr std::size_t kBufferBytes = 1 << 16;

}  // namespace

std::string_view Bytes::ahead(std::size_t least) {
  buffer_.resize(kBufferBytes);
  for (std::size_t count = 1; count > 0 && ahead_.size() < least;) {
    std::char_traits<char>::move(buffer_.data(), ahead_.data(), ahead_.size());
    count = source_(std::span{buffer_}.subspan(ahead_.size()));
    ahead_ = {buffer_.data(), ahead_.size() + count};
  }
  return ahead_;
}

void Bytes::skip(std::size_t count) noexcept {
  ahead_.remove_prefix(count);
  position_ += static_cast<std::int64_t>(count);
}

std::size_t Bytes::read(std::span<char> buffer) {
  std::span<char> room = buffer;
  for (std::size_t count = 1; count > 0 && !room.empty(); room = room.subspan(count)) {
    if (ahead_.empty() && room.size() >= kBufferBytes) {
      count = source_(room);
      position_ += static_cast<std::int64_t>(count);
    } else {
      count = ahead().copy(room.data(), room.size());
      skip(count);
    }
  }
  return buffer.size() - room.size();
}

}  // namespace sprat::io
