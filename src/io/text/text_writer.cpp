#include "io/text/text_writer.hpp"

#include <zlib.h>

#include <algorithm>
#include <new>
#include <optional>
#include <vector>

#include "core/memory.hpp"
#include "io/atomic_file.hpp"
#include "io/text/numbers.hpp"
#include "sprat/runtime.hpp"

namespace sprat::io {
namespace {

constexpr std::int64_t kChunkEntries = 1 << 14;
constexpr std::int64_t kTextBytes = kChunkEntries * kLongestEntry;
constexpr std::int64_t kMemberBytes = kTextBytes + kTextBytes / 8;

// A gzip member, in the `kMemberBytes` at `to`. Nothing if zlib could get no memory.
std::optional<std::string_view> compressed(std::string_view text, char* to) noexcept {
  constexpr int kLevel = 4;  // on digits, the default level takes thrice the time to save 3%
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    return {};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(text.data()));
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(to);
  stream.avail_out = kMemberBytes;
  const bool is_whole = deflate(&stream, Z_FINISH) == Z_STREAM_END;
  deflateEnd(&stream);
  return is_whole ? std::optional{std::string_view{to, stream.total_out}} : std::nullopt;
}

}  // namespace

void write_chunks(const TextFile& file, const std::function<char*(Range entries, char* to)>& put) {
  const bool is_gzip = lowercase(file.path.extension().native()) == ".gz";
  const std::int64_t chunks = ceil_div(file.entries, kChunkEntries);
  const std::int64_t batch =
      std::clamp<std::int64_t>(chunks, 1, 4 * std::int64_t{get_num_threads()});
  const Scratch<char> room{batch * (kTextBytes + kMemberBytes)};
  std::vector<std::optional<std::string_view>> done(static_cast<std::size_t>(batch));
  const auto encoded = [&](std::string_view text, char* own) {
    return is_gzip ? compressed(text, own + kTextBytes) : text;
  };

  AtomicFile out{file.path};
  const auto write = [&](const std::optional<std::string_view>& bytes) {
    if (!bytes) throw std::bad_alloc{};
    out.write(*bytes);
  };
  write(encoded(file.head, room.data()));
  for (std::int64_t first = 0; first < chunks; first += batch) {
    done.resize(static_cast<std::size_t>(std::min(batch, chunks - first)));
    parallel_for(std::ssize(done), [&](std::int64_t i) {
      char* const own = room.data() + i * (kTextBytes + kMemberBytes);
      const std::int64_t begin = (first + i) * kChunkEntries;
      const Range entries{begin, std::min(begin + kChunkEntries, file.entries)};
      done[static_cast<std::size_t>(i)] = encoded({own, put(entries, own)}, own);
    });
    std::ranges::for_each(done, write);
    if (file.progress)
      file.progress(static_cast<double>(first + std::ssize(done)) / static_cast<double>(chunks));
  }
  out.commit();
}

}  // namespace sprat::io
