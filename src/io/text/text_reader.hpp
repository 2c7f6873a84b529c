// A text file, in bounded memory: line by line at its top, and then in parallel.
//
// Method. The text is read a block at a time, and each block is cut into chunks of whole lines.
// While one task reads the next block, the others parse a chunk each. A chunk does not know its
// first line's number until those before it are done, so one that fails is parsed again, in turn.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "io/text/input_file.hpp"
#include "io/text/scanner.hpp"
#include "sprat/io.hpp"

namespace sprat::io {

class TextReader {
 public:
  TextReader(Origin origin, const LoadOptions& options);

  /// The lines that are at hand, which stay unread. At first they are about a MiB of the file.
  Scanner peek() const noexcept { return {file_.name(), block_, lines_}; }

  /// A scanner on the next line, valid until the next call. Nothing at the end of the file.
  std::optional<Scanner> next_line();

  /// Calls `parse(scanner)` to the end of each chunk that is left, on any thread. Then it calls
  /// `take(result, scanner)` in their order, on this thread, with a fresh scanner.
  template <class Parse, class Take>
  void parse_rest(const Parse& parse, const Take& take) {
    if (block_.empty()) block_ = read_block();
    while (!block_.empty()) {
      const std::vector<std::string_view> chunks = chunks_of(block_);
      std::vector<std::optional<std::invoke_result_t<Parse, Scanner&>>> parts(chunks.size());
      std::vector<std::int64_t> lines(chunks.size());
      const auto parse_chunk = [&](std::size_t i, std::int64_t lines_before) {
        Scanner scanner{file_.name(), chunks[i], lines_before};
        auto part = parse(scanner);
        lines[i] = scanner.line_number() - lines_before;
        return part;
      };
      const std::exception_ptr unreadable = read_beside(std::ssize(chunks), [&](std::int64_t task) {
        const auto i = static_cast<std::size_t>(task);
        parts[i] = parse_chunk(i, 0);
      });
      for (std::size_t i = 0; i < chunks.size(); lines_ += lines[i++]) {
        auto& part = parts[i];
        take(part ? *std::move(part) : parse_chunk(i, lines_),
             Scanner{file_.name(), chunks[i], lines_});
      }
      if (unreadable) std::rethrow_exception(unreadable);
      if (progress_) progress_(file_.done());
    }
  }

  /// Throws an error that names the file and the line last read.
  template <class... Parts>
  [[noreturn, gnu::cold]] void fail(const Parts&... parts) const {
    peek().fail(parts...);
  }

  const std::string& name() const noexcept { return file_.name(); }

 private:
  static std::vector<std::string_view> chunks_of(std::string_view block);

  // Whole lines, or none at the end. The block before it stays valid.
  std::string_view read_block();
  // Runs tasks, whose exceptions it drops, and reads the next block. Returns the error of that.
  std::exception_ptr read_beside(std::int64_t count, TaskRef task);

  InputFile file_;
  Progress progress_;
  std::int64_t block_bytes_;
  std::array<Scratch<char>, 2> buffers_;
  std::string_view block_;
  std::string_view cut_line_;  // the start of the line after `block_`
  std::int64_t lines_ = 0;
  bool exhausted_ = false;
};

}  // namespace sprat::io
