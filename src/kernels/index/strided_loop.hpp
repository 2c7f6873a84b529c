#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "core/parallel.hpp"
#include "core/shape.hpp"

namespace sprat::kernels {

/// Walks `N` operands of one shape together, in row-major order, a run at a time.
/// Dimensions that every operand steps through evenly are merged, to make the runs long.
template <std::size_t N>
class StridedLoop {
 public:
  using Offsets = std::array<std::int64_t, N>;

  StridedLoop(const Dims& shape, const std::array<Dims, N>& strides) {
    for (int d = 0; d < shape.size(); ++d) {
      if (shape[d] == 1) continue;
      const bool merges =
          !shape_.empty() && std::ranges::equal(strides_, strides, [&](auto& kept, auto& given) {
            return kept.back() == given[d] * shape[d];
          });
      if (merges) {
        shape_.back() *= shape[d];
        for (std::size_t i = 0; i < N; ++i) strides_[i].back() = strides[i][d];
      } else {
        shape_.push_back(shape[d]);
        for (std::size_t i = 0; i < N; ++i) strides_[i].push_back(strides[i][d]);
      }
    }
    if (shape_.empty()) {
      shape_ = {1};
      strides_.fill({1});
    }
  }

  std::int64_t size() const noexcept { return volume(shape_); }

  std::int64_t run_length() const noexcept { return shape_.back(); }

  /// The stride of an operand within a run.
  std::int64_t step(std::size_t operand) const noexcept { return strides_[operand].back(); }

  /// Calls `run(offsets, count)` for the elements in `range`, which is not empty.
  template <class Run>
  void for_each_run(Range range, const Run& run) const {
    const int last = shape_.size() - 1;
    Dims position = unravel(range.begin, shape_);
    Offsets offsets{};
    for (int d = 0; d <= last; ++d) advance(offsets, d, position[d]);

    for (std::int64_t left = range.size();;) {
      const std::int64_t count = std::min(left, shape_[last] - position[last]);
      run(offsets, count);
      left -= count;
      if (left == 0) return;
      int d = last;
      do {
        advance(offsets, d, -position[d]);
        position[d--] = 0;
      } while (position[d] + 1 == shape_[d]);
      ++position[d];
      advance(offsets, d, 1);
    }
  }

 private:
  void advance(Offsets& offsets, int d, std::int64_t steps) const noexcept {
    for (std::size_t i = 0; i < N; ++i) offsets[i] += steps * strides_[i][d];
  }

  Dims shape_;
  std::array<Dims, N> strides_;
};

}  // namespace sprat::kernels
