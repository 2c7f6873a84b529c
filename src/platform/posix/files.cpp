#include "platform/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace sprat {

namespace fs = std::filesystem;

std::FILE* open_to_read(const fs::path& path) noexcept { return std::fopen(path.c_str(), "rbe"); }

int open_to_write(const fs::path& path) noexcept {
  return open(path.c_str(), O_WRONLY | O_CLOEXEC);
}

int create_file(const fs::path& path, std::optional<fs::perms> permissions) noexcept {
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions ? 0600 : 0666);
  // Some file systems have no permissions, so this may fail.
  if (descriptor >= 0 && permissions)
    fchmod(descriptor, static_cast<mode_t>(*permissions & fs::perms::all));
  return descriptor;
}

bool may_write(const fs::path& path) noexcept { return access(path.c_str(), W_OK) == 0; }

// macOS refuses a larger count.
std::int64_t write_some(int descriptor, std::string_view bytes) noexcept {
  return write(descriptor, bytes.data(), std::min<std::size_t>(bytes.size(), INT_MAX));
}

bool flush_to_disk(int descriptor) noexcept { return fsync(descriptor) == 0; }

bool close_file(int descriptor) noexcept { return close(descriptor) == 0; }

}  // namespace sprat
