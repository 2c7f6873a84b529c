#include "platform/pages.hpp"

#include <algorithm>

#include "platform/windows/win32.hpp"

namespace sprat {
namespace {

MEMORYSTATUSEX memory_status() noexcept {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return status;
}

}  // namespace

void* map_pages(std::int64_t bytes) noexcept {
  return VirtualAlloc(nullptr, static_cast<SIZE_T>(bytes), MEM_RESERVE | MEM_COMMIT,
                      PAGE_READWRITE);
}

void unmap_pages(void* data, std::int64_t /*bytes*/) noexcept { VirtualFree(data, 0, MEM_RELEASE); }

// Windows gives them only to a privileged process.
void advise_huge_pages(void* /*data*/, std::int64_t /*bytes*/) noexcept {}

std::int64_t resident_limit_bytes() {
  return static_cast<std::int64_t>(memory_status().ullTotalPhys);
}

// By default the page file grows to three times the memory.
std::int64_t swap_bytes() noexcept {
  const MEMORYSTATUSEX status = memory_status();
  const auto most = std::max(status.ullTotalPageFile, 4 * status.ullTotalPhys);
  return static_cast<std::int64_t>(most - status.ullTotalPhys);
}

}  // namespace sprat
