#include "io/text/text_writer.hpp"

#include <algorithm>
#include <new>
#include <optional>
#include <vector>

#include "core/memory.hpp"
#include "io/atomic_file.hpp"
#include "io/text/gzip.hpp"
#include "io/text/numbers.hpp"
#include "platform/files.hpp"
#include "sprat/runtime.hpp"

namespace sprat::io {
namespace {

constexpr std::int64_t kChunkEntries = 1 << 14;
constexpr std::int64_t kTextBytes = kChunkEntries * kLongestEntry;
constexpr std::int64_t kMemberBytes = kTextBytes + kTextBytes / 8;

}  // namespace

void write_chunks(const TextFile& file, const std::function<char*(Range entries, char* to)>& put) {
  const bool is_gzip = lowercase(text_of(file.path.extension())) == ".gz";
  const std::int64_t chunks = ceil_div(file.entries, kChunkEntries);
  const std::int64_t batch =
      std::clamp<std::int64_t>(chunks, 1, 4 * std::int64_t{get_num_threads()});
  const Scratch<char> room{batch * (kTextBytes + kMemberBytes)};
  std::vector<std::optional<std::string_view>> done(static_cast<std::size_t>(batch));
  const auto encoded = [&](std::string_view text, bool is_last, char* own) {
    return is_gzip ? gzip_member(text, is_last, {own + kTextBytes, kMemberBytes}) : text;
  };

  AtomicFile out{file.path};
  const auto write = [&](const std::optional<std::string_view>& bytes) {
    if (!bytes) throw std::bad_alloc{};
    out.write(*bytes);
  };
  write(encoded(file.head, chunks == 0, room.data()));
  for (std::int64_t first = 0; first < chunks; first += batch) {
    done.resize(static_cast<std::size_t>(std::min(batch, chunks - first)));
    parallel_for(std::ssize(done), [&](std::int64_t i) {
      char* const own = room.data() + i * (kTextBytes + kMemberBytes);
      const std::int64_t begin = (first + i) * kChunkEntries;
      const Range entries{begin, std::min(begin + kChunkEntries, file.entries)};
      done[static_cast<std::size_t>(i)] =
          encoded({own, put(entries, own)}, entries.end == file.entries, own);
    });
    std::ranges::for_each(done, write);
    if (file.progress)
      file.progress(static_cast<double>(first + std::ssize(done)) / static_cast<double>(chunks));
  }
  out.commit();
}

}  // namespace sprat::io
