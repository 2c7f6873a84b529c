#pragma once

#include <cstdint>

#include "core/memory.hpp"

namespace sprat::kernels {

/// Numbers keys in the order in which they first come. Its cost follows them, and not their limit.
class NodeTable {
 public:
  static constexpr std::int64_t kAbsent = -1;

  /// For keys in [0, limit). Each of the seeds has a number of its own, even if it is a repeat.
  NodeTable(std::int64_t limit, const std::int64_t* seeds, std::int64_t count);

  std::int64_t size() const noexcept { return size_; }
  /// By number. `renumber` may move them.
  const std::int64_t* keys() const noexcept { return keys_.data(); }

  /// Replaces each key by its number, which it is given if it has none.
  void renumber(std::int64_t* keys, std::int64_t count);

  /// A key's number, or `kAbsent`.
  std::int64_t find(std::int64_t key) const noexcept { return slots_.of(key).number; }

 private:
  struct Slot {
    std::int64_t key = kAbsent;
    std::int64_t number = kAbsent;
  };

  /// Open addressing. With a slot for every key there could be, a key is its own hash.
  struct Slots {
    Slot* first = nullptr;
    std::uint64_t mask = 0;
    std::uint64_t multiplier = 1;
    int shift = 0;

    std::uint64_t home(std::int64_t key) const noexcept {
      return (static_cast<std::uint64_t>(key) * multiplier >> shift) & mask;
    }

    /// The one that has the key, or else the free one that is to.
    Slot& of(std::int64_t key) const noexcept {
      std::uint64_t i = home(key);
      // Only another key leaves this positive, so one branch serves for both endings.
      while ((first[i].key ^ key) > 0) i = (i + 1) & mask;
      return first[i];
    }
  };

  void make_room_for_keys(std::int64_t more);
  void make_room_in_slots(std::int64_t more);

  std::int64_t limit_;
  std::int64_t size_ = 0;
  Scratch<std::int64_t> keys_;
  Scratch<Slot> memory_;
  Slots slots_;
};

}  // namespace sprat::kernels
