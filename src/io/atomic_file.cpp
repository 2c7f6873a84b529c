#include "io/atomic_file.hpp"

#include <cerrno>
#include <cstdint>
#include <optional>
#include <random>
#include <utility>

#include "io/calls.hpp"
#include "platform/files.hpp"

namespace sprat::io {

AtomicFile::AtomicFile(const std::filesystem::path& path) : path_(path), target_(path) {
  if (text_of(path).find('\0') != std::string::npos) kSave.fail("the path holds a NUL character");
  std::error_code error;
  const std::filesystem::file_status old = status(path, error);
  if (!status_known(old)) fail(error);
  if (exists(old) && !is_regular_file(old)) {
    descriptor_ = open_to_write(path);
    expect(descriptor_ >= 0);
    return;
  }
  expect(!exists(old) || may_write(path));
  while (is_symlink(target_)) target_ = target_.parent_path() / read_symlink(target_);

  std::random_device random;
  auto draft = target_.parent_path() / concat(".sprat-", random(), "-", random());
  descriptor_ = create_file(draft, exists(old) ? std::optional{old.permissions()} : std::nullopt);
  expect(descriptor_ >= 0);
  draft_ = std::move(draft);  // which cannot fail, and so leave the file behind
}

void AtomicFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const std::int64_t count = write_some(descriptor_, bytes);
    expect(count >= 0 || errno == EINTR);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void AtomicFile::commit() {
  expect(draft_.empty() || flush_to_disk(descriptor_));
  expect(close_file(std::exchange(descriptor_, -1)));
  std::error_code error;
  if (!draft_.empty()) rename(draft_, target_, error);
  if (error) fail(error);
  draft_.clear();
}

void AtomicFile::discard() noexcept {
  if (descriptor_ >= 0) close_file(std::exchange(descriptor_, -1));
  if (std::error_code ignored; !draft_.empty()) remove(draft_, ignored);
  draft_.clear();
}

void AtomicFile::expect(bool succeeded) const {
  if (!succeeded) fail({errno, std::generic_category()});
}

void AtomicFile::fail(std::error_code error) const { throw file_error("save", path_, error); }

}  // namespace sprat::io
