#include "core/memory.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <new>
#include <thread>

#include "core/thread_count.hpp"
#include "core/thresholds.hpp"
#include "platform/environment.hpp"
#include "platform/pages.hpp"
#include "platform/process.hpp"
#include "sprat/runtime.hpp"

namespace sprat {
namespace {

constexpr std::int64_t kMiB = std::int64_t{1} << 20;

class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(std::int64_t bytes) noexcept {
    std::snprintf(message_.data(), message_.size(), "cannot allocate %s%.4g GiB",
                  bytes == kTooLarge ? "more than " : "", static_cast<double>(bytes) * 0x1p-30);
  }
  const char* what() const noexcept override { return message_.data(); }

 private:
  std::array<char, 64> message_{};
};

struct Block {
  void* data = nullptr;
  std::int64_t size = 0;
};

// Eight sizes for each power of two, so that similar requests share blocks.
std::int64_t block_size(std::int64_t bytes) {
  const std::int64_t step = std::int64_t{1} << (bit_width(bytes) - 4);
  return round_up(bytes, bytes > kHugePage / 2 ? std::max(step, kHugePage) : step);
}

void unmap(Block block) noexcept { unmap_pages(block.data, block.size); }

// Freed blocks, oldest first. It has no destructor, as arrays may outlive every static object.
class BlockCache {
 public:
  void* take(std::int64_t size) noexcept {
    const std::scoped_lock lock{*this};
    for (std::size_t i = count_; i-- > 0;) {
      if (blocks_[i].size == size) return remove(i).data;
    }
    return nullptr;
  }

  void keep(Block block) noexcept {
    const std::int64_t limit = cache_limit_bytes();
    if (block.size > limit) {
      unmap(block);
      return;
    }
    // An operation may take a few for each thread.
    const auto most = static_cast<std::size_t>(std::clamp(4 * own_thread_count(), 64, kMost));
    const std::scoped_lock lock{*this};
    while (count_ >= most || bytes_ + block.size > limit) unmap(remove(0));
    blocks_[count_++] = block;
    bytes_ += block.size;
  }

  void clear() noexcept {
    const std::scoped_lock lock{*this};
    while (count_ > 0) unmap(remove(count_ - 1));
  }

  std::int64_t bytes() noexcept {
    const std::scoped_lock lock{*this};
    return bytes_;
  }

  void lock() noexcept {
    while (is_locked_.exchange(true)) std::this_thread::yield();
  }
  void unlock() noexcept { is_locked_ = false; }

 private:
  static constexpr int kMost = 1024;

  Block remove(std::size_t i) noexcept {
    const Block block = blocks_[i];
    std::copy(blocks_.data() + i + 1, blocks_.data() + count_, blocks_.data() + i);
    --count_;
    bytes_ -= block.size;
    return block;
  }

  std::atomic<bool> is_locked_ = false;
  std::array<Block, kMost> blocks_{};
  std::size_t count_ = 0;
  std::int64_t bytes_ = 0;
};

constinit BlockCache cache;

// A child would wait for ever on a lock that another thread held at the fork.
[[maybe_unused]] const bool kLocksForForks =
    at_fork({[] { cache.lock(); }, [] { cache.unlock(); }, [] { cache.unlock(); }});

// One allocation, with slack to align in, is several times faster than an aligned one.
std::shared_ptr<void> allocate_small(std::int64_t bytes) {
  const std::shared_ptr<void> memory =
      std::make_shared_for_overwrite<std::byte[]>(static_cast<std::size_t>(bytes + kCacheLine - 1));
  const auto address = reinterpret_cast<std::intptr_t>(memory.get());
  return {memory,
          static_cast<std::byte*>(memory.get()) + (round_up(address, kCacheLine) - address)};
}

constinit std::atomic<std::int64_t> known_usable = 0;

}  // namespace

// A limit may be raised while the process runs, so it is read again before any refusal.
void expect_memory(std::int64_t bytes) {
  if (bytes <= known_usable) return;
  known_usable = resident_limit_bytes() + swap_bytes();
  if (bytes > known_usable) throw OutOfMemory{bytes};
}

std::shared_ptr<void> allocate(std::int64_t bytes) {
  if (!reaches(bytes, "block_bytes")) return allocate_small(bytes);
  expect_memory(bytes);

  const std::int64_t size = block_size(bytes);
  void* data = cache.take(size);
  if (data == nullptr) data = map_pages(size);
  if (data == nullptr) {
    cache.clear();
    data = map_pages(size);
  }
  if (data == nullptr) throw OutOfMemory{bytes};
  return {data, [size](void* freed) { cache.keep({freed, size}); }};
}

std::int64_t cached_bytes() noexcept { return cache.bytes(); }

std::int64_t cache_limit_bytes() noexcept {
  static const std::int64_t limit = [] {
    if (const auto mib = environment_count("SPRAT_CACHE_MB")) return saturating_product(*mib, kMiB);
    return std::clamp<std::int64_t>(resident_limit_bytes() / 8, 0, 2048 * kMiB);
  }();
  return limit;
}

void release_memory() noexcept { cache.clear(); }

}  // namespace sprat
