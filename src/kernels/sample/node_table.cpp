#include "kernels/sample/node_table.hpp"
#include "platform/compiler.hpp"

#include <algorithm>
#include <utility>

namespace sprat::kernels {

NodeTable::NodeTable(std::int64_t limit, const std::int64_t* seeds, std::int64_t count)
    : limit_(limit), size_(count), keys_(count) {
  std::copy_n(seeds, count, keys_.data());
  make_room_in_slots(0);
}

void NodeTable::make_room_for_keys(std::int64_t more) {
  Scratch<std::int64_t> larger{size_ + std::min(more, limit_) + 1};
  std::copy_n(keys_.data(), size_, larger.data());
  keys_ = std::move(larger);
}

void NodeTable::make_room_in_slots(std::int64_t more) {
  const std::int64_t most = size_ + more;
  const int bits = bit_width(std::min(most + most / 2, limit_) | 1);
  const std::int64_t count = std::int64_t{1} << bits;
  if (static_cast<std::uint64_t>(count - 1) <= slots_.mask) return;

  memory_ = Scratch<Slot>{count};
  std::fill_n(memory_.data(), count, Slot{});
  slots_ = {memory_.data(), static_cast<std::uint64_t>(count - 1)};
  if (count < limit_) {
    slots_.multiplier = 0x9e3779b97f4a7c15;
    slots_.shift = 64 - bits;
  }
  // Backwards, so that the first of equal seeds is the one that is found.
  for (std::int64_t i = size_ - 1; i >= 0; --i) slots_.of(keys_[i]) = {keys_[i], i};
}

void NodeTable::renumber(std::int64_t* keys, std::int64_t count) {
  constexpr std::int64_t kAhead = 24;
  if (count == 0) return;
  make_room_for_keys(count);
  make_room_in_slots(count);
  const Slots slots = slots_;
  std::int64_t* const listed = keys_.data();
  std::int64_t size = size_;
  for (std::int64_t i = 0; i < count; ++i) {
    prefetch_to_write(slots.first + slots.home(keys[std::min(i + kAhead, count - 1)]));
    // Whether a key is new cannot be predicted, so both cases write the same places.
    const std::int64_t key = keys[i];
    Slot& slot = slots.of(key);
    const std::int64_t is_new = slot.number == kAbsent ? 1 : 0;
    const std::int64_t number = slot.number + is_new * (size - kAbsent);
    slot = {key, number};
    listed[size] = key;
    keys[i] = number;
    size += is_new;
  }
  size_ = size;
}

}  // namespace sprat::kernels
