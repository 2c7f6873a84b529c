#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "core/element.hpp"
#include "core/parallel.hpp"
#include "kernels/views.hpp"

namespace sprat::kernels {

/// Each `i` in [0, size) for which `matches(i)`, in order, as int32 if they all could be.
template <class Predicate>
Array positions_where(std::int64_t size, const Predicate& matches) {
  const std::int64_t tasks = task_count(size, kLightGrain);
  std::vector<std::int64_t> counts(static_cast<std::size_t>(tasks) + 1);
  std::int64_t* starts = counts.data();
  parallel_for(tasks, [&](std::int64_t task) {
    const Range range = share_of(size, tasks, task);
    std::int64_t found = 0;
    for (std::int64_t i = range.begin; i < range.end; ++i) found += matches(i) ? 1 : 0;
    starts[task + 1] = found;
  });
  std::partial_sum(counts.begin(), counts.end(), counts.begin());

  const Array positions = Array::empty({counts.back()}, index_dtype_for(size));
  visit_index_dtype(positions.dtype(), [&]<class I>(std::type_identity<I>) {
    I* position = positions.mutable_data<I>();
    parallel_for(tasks, [&](std::int64_t task) {
      const Range range = share_of(size, tasks, task);
      const std::int64_t end = starts[task + 1];
      for (std::int64_t i = range.begin, next = starts[task]; i < range.end && next < end; ++i) {
        position[next] = static_cast<I>(i);
        next += matches(i) ? 1 : 0;
      }
    });
  });
  return positions;
}

}  // namespace sprat::kernels
