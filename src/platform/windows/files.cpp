#include "platform/files.hpp"

#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>

namespace sprat {
namespace {

namespace fs = std::filesystem;

constexpr int kToWrite = _O_WRONLY | _O_BINARY | _O_NOINHERIT;

}  // namespace

std::FILE* open_to_read(const fs::path& path) noexcept { return _wfopen(path.c_str(), L"rbN"); }

int open_to_write(const fs::path& path) noexcept { return _wopen(path.c_str(), kToWrite); }

// A file has its folder's access rights, and `perms` says only whether it is read-only.
int create_file(const fs::path& path, std::optional<fs::perms> /*permissions*/) noexcept {
  return _wopen(path.c_str(), kToWrite | _O_CREAT | _O_EXCL, _S_IREAD | _S_IWRITE);
}

bool may_write(const fs::path& path) noexcept {
  constexpr int kWritable = 2;
  return _waccess(path.c_str(), kWritable) == 0;
}

std::int64_t write_some(int descriptor, std::string_view bytes) noexcept {
  const auto count = static_cast<unsigned>(std::min<std::size_t>(bytes.size(), INT_MAX));
  return _write(descriptor, bytes.data(), count);
}

bool flush_to_disk(int descriptor) noexcept { return _commit(descriptor) == 0; }

bool close_file(int descriptor) noexcept { return _close(descriptor) == 0; }

}  // namespace sprat
