#pragma once

#include <cstdint>

namespace sprat {

/// The last `i` in [first, first + count) for which `holds(i)`, given that it holds for `first`,
/// and that once it fails it never holds again.
template <class Predicate>
std::int64_t last_where(std::int64_t first, std::int64_t count, const Predicate& holds) {
  while (count > 1) {
    const std::int64_t half = count / 2;
    first += holds(first + half) ? half : 0;
    count -= half;
  }
  return first;
}

}  // namespace sprat
