// Writes a text file in parallel. Each task formats a fixed number of lines, and for gzip makes a
// member of them, so the bytes do not depend on the threads.
#pragma once

#include <charconv>
#include <complex>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "core/parallel.hpp"
#include "sprat/io.hpp"

namespace sprat::io {

/// Room for a line of two indices and a complex number.
inline constexpr int kLongestEntry = 96;

/// These write the fewest digits that read back to the same bits, and return their end.
template <class T>
char* put_number(char* to, T value) {
  return std::to_chars(to, to + 24, value).ptr;
}
inline char* put_number(char* to, std::complex<double> value) {
  to = put_number(to, value.real());
  *to++ = ' ';
  return put_number(to, value.imag());
}

struct TextFile {
  const std::filesystem::path& path;  ///< It is compressed if this ends in .gz.
  std::string head;
  std::int64_t entries;
  const Progress& progress;
};

void write_chunks(const TextFile& file, const std::function<char*(Range entries, char* to)>& put);

/// `put(i, to)` writes the line of entry `i`, if it has one, and returns its end.
template <class Put>
void write_text(const TextFile& file, const Put& put) {
  write_chunks(file, [&](Range entries, char* to) {
    for (std::int64_t i = entries.begin; i < entries.end; ++i) {
      char* const end = put(i, to);
      if (end == to) continue;
      *end = '\n';
      to = end + 1;
    }
    return to;
  });
}

}  // namespace sprat::io
