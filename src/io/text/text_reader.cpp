#include "io/text/text_reader.hpp"

#include <algorithm>

#include "sprat/runtime.hpp"

namespace sprat::io {
namespace {

constexpr std::size_t kChunkBytes = 1 << 16;
constexpr std::int64_t kFirstBlockBytes = 1 << 20;
constexpr std::int64_t kBlockBytesPerThread = 1 << 19;

// The length of `text` to the end of the line that holds its byte `i`.
std::size_t through_line_at(std::string_view text, std::size_t i) {
  if (i >= text.size()) return text.size();
  while (!is_line_end(text[i])) ++i;
  return i + (text.substr(i).starts_with("\r\n") ? 2 : 1);
}

}  // namespace

TextReader::TextReader(Origin origin, const LoadOptions& options)
    : file_(std::move(origin), options.encoding),
      progress_(options.progress),
      block_bytes_(kFirstBlockBytes) {
  block_ = read_block();
  block_bytes_ = std::max(block_bytes_, kBlockBytesPerThread * get_num_threads());
  if (block_.substr(0, 1024).find('\0') != std::string_view::npos) {
    fail("the file is not text, or is UTF-16 without a byte-order mark: it starts with ",
         in_quotes(block_), "; for such text, set encoding");
  }
}

std::optional<Scanner> TextReader::next_line() {
  if (block_.empty()) block_ = read_block();
  if (block_.empty()) return std::nullopt;
  const std::string_view line = block_.substr(0, through_line_at(block_, 0));
  block_.remove_prefix(line.size());
  Scanner scanner{file_.name(), line, lines_++};
  scanner.next_line();
  Scanner{scanner}.next_line();  // which checks its length
  return scanner;
}

std::vector<std::string_view> TextReader::chunks_of(std::string_view block) {
  std::vector<std::string_view> chunks;
  for (; !block.empty(); block.remove_prefix(chunks.back().size())) {
    chunks.push_back(block.substr(0, through_line_at(block, kChunkBytes)));
  }
  return chunks;
}

std::string_view TextReader::read_block() {
  if (exhausted_) return {};
  // The memory cache makes this as cheap as keeping two buffers.
  buffers_[1] = std::exchange(buffers_[0], Scratch<char>{kLongestLine + 2 * block_bytes_});
  char* const first = buffers_[0].data();
  char* last = std::ranges::copy(cut_line_, first).out;
  for (;;) {
    const std::size_t count = file_.read({last, static_cast<std::size_t>(block_bytes_)});
    last += count;
    // A CR at the very end may be half of a CRLF.
    const std::string_view text{first, last};
    const std::size_t end =
        text.substr(0, text.size() - (text.ends_with('\r') ? 1 : 0)).find_last_of("\r\n") + 1;
    cut_line_ = text.substr(end);
    // A line that is too long is ended here, for the scanner to refuse.
    exhausted_ = std::cmp_less(count, block_bytes_) || std::ssize(cut_line_) > kLongestLine + 1;
    if (exhausted_ && !cut_line_.empty()) *last++ = '\n';
    if (exhausted_) return {first, last};
    if (end > 0) return text.substr(0, end);
  }
}

std::exception_ptr TextReader::read_beside(std::int64_t count, TaskRef task) {
  std::exception_ptr unreadable;
  parallel_for(count + 1, [&](std::int64_t i) {
    try {
      if (i == 0) block_ = read_block();
      if (i > 0) task(i - 1);
    } catch (...) {
      if (i == 0) unreadable = std::current_exception();
    }
  });
  return unreadable;
}

}  // namespace sprat::io
