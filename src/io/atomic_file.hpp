#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>

namespace sprat::io {

/// A file that is written under another name, and takes the place of `path` only once it is whole.
/// It keeps the old file's permissions, and any symbolic link to it. A pipe is written as it is.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile() { discard(); }

  int descriptor() const noexcept { return descriptor_; }
  void write(std::string_view bytes) const;

  void commit();
  /// After `commit`, this does nothing.
  void discard() noexcept;

 private:
  void expect(bool succeeded) const;
  [[noreturn]] void fail(std::error_code error) const;

  std::filesystem::path path_;
  std::filesystem::path target_;  // where any links lead
  std::filesystem::path draft_;
  int descriptor_ = -1;
};

}  // namespace sprat::io
