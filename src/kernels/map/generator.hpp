// SplitMix64, whose state is a counter, so any thread can start anywhere.
#pragma once

#include <cstdint>

namespace sprat::kernels {

class Generator {
 public:
  constexpr explicit Generator(std::uint64_t seed) noexcept : state_(mixed(seed)) {}

  /// Output `i` from here, without moving on.
  constexpr std::uint64_t at(std::int64_t i) const noexcept {
    return mixed(state_ + static_cast<std::uint64_t>(i + 1) * kStep);
  }

  /// The `i`th of any number of independent generators.
  constexpr Generator split(std::int64_t i) const noexcept { return Generator{at(i)}; }

  /// In [0, 1).
  constexpr double uniform() noexcept {
    state_ += kStep;
    return static_cast<double>(static_cast<std::int64_t>(mixed(state_) >> 11)) * 0x1p-53;
  }

  /// In [0, size), for a size from 1 to 2^53. The product never rounds up to that.
  constexpr std::int64_t below(std::int64_t size) noexcept {
    return static_cast<std::int64_t>(uniform() * static_cast<double>(size));
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;

  static constexpr std::uint64_t mixed(std::uint64_t bits) noexcept {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
};

}  // namespace sprat::kernels
