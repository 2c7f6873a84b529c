#include "core/thresholds.hpp"

#include <atomic>

namespace sprat {
namespace {

struct State {
  std::atomic<bool> moved = false;
  std::atomic<bool> below = false;
  std::atomic<bool> above = false;
};

constinit std::array<State, kThresholds.size()> states;

// Only the first use of a side writes, so threads go on sharing the cache line.
bool noted(Threshold threshold, bool is_above) noexcept {
  State& state = states[threshold.row];
  std::atomic<bool>& side = is_above ? state.above : state.below;
  if (!side.load(std::memory_order_relaxed)) side.store(true, std::memory_order_relaxed);
  return is_above;
}

}  // namespace

std::int64_t value_of(Threshold threshold) noexcept {
  const ThresholdValues& values = kThresholds[threshold.row];
  return states[threshold.row].moved.load(std::memory_order_relaxed) ? values.moved : values.usual;
}

bool reaches(std::int64_t size, Threshold threshold) noexcept {
  return noted(threshold, size >= value_of(threshold));
}

bool exceeds(std::int64_t size, Threshold threshold) noexcept {
  return noted(threshold, size > value_of(threshold));
}

void move_threshold(std::size_t row, bool moved) { states.at(row).moved = moved; }

Sides collect_sides(std::size_t row) {
  return {states.at(row).below.exchange(false), states.at(row).above.exchange(false)};
}

}  // namespace sprat
