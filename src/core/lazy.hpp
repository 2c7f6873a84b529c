#pragma once

#include <atomic>
#include <memory>

namespace sprat {

/// A value that is built on first use, from any thread.
///
/// There is no lock, which a forked child could find held for ever. Threads that race each build
/// the value, and all use the one that was published first.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <class Build>
  const T& get(const Build& build) const {
    const T* published = value_.load(std::memory_order_acquire);
    if (published != nullptr) return *published;
    auto built = std::make_unique<const T>(build());
    return value_.compare_exchange_strong(published, built.get()) ? *built.release() : *published;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace sprat
