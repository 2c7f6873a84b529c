#include "dense/overlap.hpp"

#include <cstdint>
#include <cstdlib>

#include "core/parallel.hpp"

namespace sprat {
namespace {

Range addresses(const Array& array) noexcept {
  const std::int64_t bytes = size_of(array.dtype());
  const auto first = reinterpret_cast<std::intptr_t>(array.data());
  Range range{first, first + bytes};
  for (int d = 0; d < array.ndim(); ++d) {
    const std::int64_t reach = (array.shape()[d] - 1) * array.strides()[d] * bytes;
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

}  // namespace

bool may_overlap(const Array& a, const Array& b) noexcept {
  if (a.numel() == 0 || b.numel() == 0) return false;
  const Range first = addresses(a);
  const Range second = addresses(b);
  return first.begin < second.end && second.begin < first.end;
}

// No overlap if each dimension's stride clears all that the finer ones can reach together.
bool may_overlap_itself(const Array& array) noexcept {
  if (array.is_contiguous()) return false;
  for (int d = 0; d < array.ndim(); ++d) {
    const std::int64_t stride = std::abs(array.strides()[d]);
    std::int64_t reach = 0;
    for (int finer = 0; finer < array.ndim(); ++finer) {
      const std::int64_t step = std::abs(array.strides()[finer]);
      if (finer != d && step <= stride) reach += (array.shape()[finer] - 1) * step;
    }
    if (array.shape()[d] > 1 && reach >= stride) return true;
  }
  return false;
}

}  // namespace sprat
