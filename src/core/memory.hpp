// Aligned memory. Touching a fresh page costs far more than writing one, so large blocks ask for
// huge pages, and once freed they are kept for reuse, up to a limit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "core/shape.hpp"

namespace sprat {

inline constexpr std::int64_t kCacheLine = 64;

/// Unset memory, aligned to a cache line. Throws a `std::bad_alloc` that gives the size.
std::shared_ptr<void> allocate(std::int64_t bytes);

/// Throws that if `bytes` is more than the machine has, or than the process may use. The system
/// would often grant such memory, and then end the process that touched it.
void expect_memory(std::int64_t bytes);

std::int64_t cached_bytes() noexcept;

/// `SPRAT_CACHE_MB`, or else an eighth of what the machine or a cgroup allows, up to 2 GiB.
std::int64_t cache_limit_bytes() noexcept;

/// Unset workspace for `count` elements.
template <class T>
  requires std::is_trivially_copyable_v<T>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(std::int64_t count)
      : memory_(count == 0 ? nullptr : allocate(saturating_product(count, sizeof(T)))) {}

  T* data() const noexcept { return static_cast<T*>(memory_.get()); }
  T& operator[](std::int64_t i) const noexcept { return data()[i]; }

 private:
  std::shared_ptr<void> memory_;
};

}  // namespace sprat
