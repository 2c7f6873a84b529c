#include "platform/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/sysinfo.h>
#endif

#include <algorithm>
#include <cstddef>

#include "core/shape.hpp"
#include "platform/cgroup.hpp"

namespace sprat {
namespace {

std::int64_t bytes_to_huge_page(const void* data) noexcept {
  const auto address = reinterpret_cast<std::intptr_t>(data);
  return round_up(address, kHugePage) - address;
}

}  // namespace

void* map_pages(std::int64_t bytes) noexcept {
  const std::int64_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* start = mmap(nullptr, static_cast<std::size_t>(bytes + slack), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  if (slack == 0) return start;

  const std::int64_t head = bytes_to_huge_page(start);
  std::byte* data = static_cast<std::byte*>(start) + head;
  unmap_pages(start, head);
  unmap_pages(data + bytes, slack - head);
  advise_huge_pages(data, bytes);
  return data;
}

void unmap_pages(void* data, std::int64_t bytes) noexcept {
  if (bytes > 0) munmap(data, static_cast<std::size_t>(bytes));
}

void advise_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::int64_t bytes) noexcept {
#ifdef MADV_HUGEPAGE
  const std::int64_t head = bytes_to_huge_page(data);
  if (bytes - head < kHugePage) return;
  const auto covered = static_cast<std::size_t>((bytes - head) / kHugePage * kHugePage);
  madvise(static_cast<std::byte*>(data) + head, covered, MADV_HUGEPAGE);
#endif
}

std::int64_t resident_limit_bytes() {
  const std::int64_t physical = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return std::min(physical, cgroup_limits().memory_bytes);
}

std::int64_t swap_bytes() noexcept {
#ifdef __linux__
  struct sysinfo info{};
  return sysinfo(&info) == 0 ? static_cast<std::int64_t>(info.totalswap * info.mem_unit) : 0;
#else
  // macOS adds swap files as it needs them, up to 100 of 1 GiB.
  return std::int64_t{100} << 30;
#endif
}

}  // namespace sprat
