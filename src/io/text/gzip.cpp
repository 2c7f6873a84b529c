#include "io/text/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>
#include <new>

#include "io/calls.hpp"

namespace sprat::io {
namespace {

constexpr int kGzipWindow = 16 + MAX_WBITS;

using ExtraField = std::array<Bytef, 4>;
constexpr ExtraField kMoreFollow{'S', 'P', 0, 0};

void point_at(z_stream& stream, std::string_view in, std::span<char> out) {
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.avail_in = static_cast<uInt>(in.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
}

class Inflater {
 public:
  Inflater(Bytes& packed, const Origin& origin) : packed_(packed), origin_(origin) {
    if (inflateInit2(&stream_, kGzipWindow) != Z_OK) throw std::bad_alloc{};
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  std::size_t read(std::span<char> buffer) {
    std::size_t count = 0;
    while (count == 0 && (is_in_member_ || start_member())) {
      const std::string_view in = packed_.ahead();
      point_at(stream_, in, buffer);
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_MEM_ERROR) throw std::bad_alloc{};
      if (status != Z_OK && status != Z_STREAM_END) fail(in.empty() ? "truncated" : "corrupt");
      is_in_member_ = status == Z_OK;
      packed_.skip(in.size() - stream_.avail_in);
      count = buffer.size() - stream_.avail_out;
    }
    unpacked_ += static_cast<std::int64_t>(count);
    origin_.expect_within_limit(packed_.position(), unpacked_);
    return count;
  }

 private:
  // False at the end of the file, which a tape or a disk image may have padded with zeros.
  bool start_member() {
    while (packed_.ahead().starts_with('\0')) packed_.skip(1);
    if (packed_.ahead().empty()) {
      if (extra_ == kMoreFollow) fail("truncated");
      return false;
    }
    extra_ = {};
    header_ = {};
    header_.extra = extra_.data();
    header_.extra_max = sizeof extra_;
    inflateReset(&stream_);
    inflateGetHeader(&stream_, &header_);
    return true;
  }

  [[noreturn]] void fail(std::string_view state) const {
    kLoad.fail(origin_.name, ": the gzip data is ", state);
  }

  Bytes& packed_;
  const Origin& origin_;
  z_stream stream_{};
  gz_header header_{};
  ExtraField extra_{};
  bool is_in_member_ = false;
  std::int64_t unpacked_ = 0;
};

}  // namespace

Bytes::Source gunzipped(Bytes& packed, const Origin& origin) {
  return [inflater = std::make_shared<Inflater>(packed, origin)](std::span<char> buffer) {
    return inflater->read(buffer);
  };
}

std::optional<std::string_view> gzip_member(std::string_view text, bool is_last,
                                            std::span<char> room) noexcept {
  constexpr int kLevel = 4;  // on digits, the default level takes thrice the time to save 3%
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    return {};
  ExtraField extra = kMoreFollow;
  gz_header header{};
  header.extra = extra.data();
  header.extra_len = sizeof extra;
  if (!is_last) deflateSetHeader(&stream, &header);
  point_at(stream, text, room);
  const bool is_whole = deflate(&stream, Z_FINISH) == Z_STREAM_END;
  deflateEnd(&stream);
  return is_whole ? std::optional{std::string_view{room.data(), stream.total_out}} : std::nullopt;
}

}  // namespace sprat::io
