#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "io/calls.hpp"

namespace sprat::io {

AtomicFile::AtomicFile(const std::filesystem::path& path) : path_(path), target_(path) {
  if (path.native().find('\0') != std::string::npos) kSave.fail("the path holds a NUL character");
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  expect(exists || errno == ENOENT);
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    expect(descriptor_ >= 0);
    return;
  }
  expect(!exists || access(path.c_str(), W_OK) == 0);
  while (is_symlink(target_)) target_ = target_.parent_path() / read_symlink(target_);

  const auto draft =
      target_.parent_path() / concat(".sprat-", getpid(), "-", std::random_device{}());
  descriptor_ = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  expect(descriptor_ >= 0);
  draft_ = draft;
  if (exists) fchmod(descriptor_, old.st_mode & 0777);  // some file systems have no permissions
}

void AtomicFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    expect(count >= 0 || errno == EINTR);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void AtomicFile::commit() {
  expect(draft_.empty() || fsync(descriptor_) == 0);
  expect(close(std::exchange(descriptor_, -1)) == 0);
  expect(draft_.empty() || rename(draft_.c_str(), target_.c_str()) == 0);
  draft_.clear();
}

void AtomicFile::discard() noexcept {
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  if (!draft_.empty()) unlink(draft_.c_str());
  draft_.clear();
}

void AtomicFile::expect(bool succeeded) const {
  if (succeeded) return;
  const std::error_code error{errno, std::generic_category()};
  throw std::filesystem::filesystem_error{"save", path_, error};
}

}  // namespace sprat::io
