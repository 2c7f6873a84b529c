// What the standard library cannot do with a file. A failure leaves its cause in `errno`.
// No child process inherits what is opened here.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sprat {

/// For messages. `path.string()` throws on Windows for a name outside the code page.
inline std::string text_of(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

/// On Windows, libc++ cannot print a path outside the code page. Then only the text has it.
inline std::filesystem::filesystem_error file_error(const char* call,
                                                    const std::filesystem::path& path,
                                                    std::error_code cause) try {
  return {call, path, cause};
} catch (const std::length_error&) {
  return {std::string{call} + ": " + text_of(path), cause};
}

/// Null if it fails.
std::FILE* open_to_read(const std::filesystem::path& path) noexcept;

// These two give a descriptor to write to, or -1.

/// It must be there already, as a pipe or a device is. Nothing in it is changed.
int open_to_write(const std::filesystem::path& path) noexcept;
/// It must not be there yet. By default it has the permissions of any new file.
int create_file(const std::filesystem::path& path,
                std::optional<std::filesystem::perms> permissions) noexcept;

bool may_write(const std::filesystem::path& path) noexcept;

/// How many of the bytes were written, or -1.
std::int64_t write_some(int descriptor, std::string_view bytes) noexcept;
bool flush_to_disk(int descriptor) noexcept;
bool close_file(int descriptor) noexcept;

}  // namespace sprat
