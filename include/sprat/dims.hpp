#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

namespace sprat {

/// A shape, strides or a position: a list of any length that allocates only past six dimensions.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) : Dims(std::span{values}) {}
  explicit Dims(std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }

  static Dims filled(int size, std::int64_t value) {
    Dims dims;
    while (dims.size() < size) dims.push_back(value);
    return dims;
  }

  int size() const noexcept { return spilled_.empty() ? held_ : static_cast<int>(spilled_.size()); }
  bool empty() const noexcept { return size() == 0; }

  std::int64_t* begin() noexcept { return spilled_.empty() ? inline_.data() : spilled_.data(); }
  std::int64_t* end() noexcept { return begin() + size(); }
  const std::int64_t* begin() const noexcept {
    return spilled_.empty() ? inline_.data() : spilled_.data();
  }
  const std::int64_t* end() const noexcept { return begin() + size(); }

  std::int64_t& operator[](int i) noexcept { return begin()[i]; }
  std::int64_t operator[](int i) const noexcept { return begin()[i]; }
  std::int64_t& back() noexcept { return end()[-1]; }
  std::int64_t back() const noexcept { return end()[-1]; }

  void push_back(std::int64_t value) {
    if (held_ < kInline) {
      inline_[static_cast<std::size_t>(held_++)] = value;
      return;
    }
    if (spilled_.empty()) spilled_.assign(inline_.begin(), inline_.end());
    spilled_.push_back(value);
  }

  /// The first `count` values, and those that follow them.
  Dims first(int count) const { return Dims{std::span{begin(), begin() + count}}; }
  Dims after(int count) const { return Dims{std::span{begin() + count, end()}}; }

  /// A copy with value `i` replaced, left out, or put in.
  Dims with(int i, std::int64_t value) const {
    Dims dims = *this;
    dims[i] = value;
    return dims;
  }
  Dims without(int i) const { return first(i) + after(i + 1); }
  Dims inserted(int i, std::int64_t value) const { return first(i) + Dims{value} + after(i); }

  /// Concatenation.
  friend Dims operator+(Dims a, const Dims& b) {
    for (const std::int64_t value : b) a.push_back(value);
    return a;
  }
  friend bool operator==(const Dims& a, const Dims& b) noexcept { return std::ranges::equal(a, b); }

 private:
  static constexpr int kInline = 6;

  std::array<std::int64_t, kInline> inline_{};
  std::vector<std::int64_t> spilled_;
  int held_ = 0;
};

}  // namespace sprat
