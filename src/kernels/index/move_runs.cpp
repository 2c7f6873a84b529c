// Method. Tasks take equal shares of the result, inside a run if need be. A short run is copied at
// a fixed length, without a branch, wherever there is room for that. The next ones mend it.
#include "kernels/index/move_runs.hpp"

#include <algorithm>
#include <cstring>

#include "core/parallel.hpp"
#include "core/search.hpp"

namespace sprat::kernels {
namespace {

void move_share(const MoveRuns job, Range share) {
  constexpr std::int64_t kShortBytes = 96;
  const std::int64_t bytes = job.row_bytes;
  const bool is_packed = job.from.row_stride == bytes;
  const std::int64_t reach = is_packed ? kShortBytes / bytes : -1;
  std::int64_t run = last_where(0, job.starts.size(),
                                [&](std::int64_t i) { return job.offsets[i] <= share.begin; });
  std::int64_t skipped = share.begin - job.offsets[run];
  for (std::int64_t p = share.begin; p < share.end; ++run, skipped = 0) {
    const std::int64_t first = job.starts[run] + skipped;
    const std::int64_t count = std::min(job.offsets[run + 1], share.end) - p;
    std::byte* to = job.to + p * bytes;
    if (count <= reach && p + reach < share.end && first + reach < job.from_rows) {
      std::memcpy(to, job.from.row(first), kShortBytes);
    } else if (is_packed) {
      std::copy_n(job.from.row(first), count * bytes, to);
    } else {
      for (std::int64_t i = 0; i < count; ++i)
        std::copy_n(job.from.row(first + i), bytes, to + i * bytes);
    }
    p += count;
  }
}

}  // namespace

void move_runs(const MoveRuns& job) {
  if (job.row_bytes == 0) return;
  parallel_ranges(job.offsets[job.starts.size()], 8 * kLightGrain / job.row_bytes,
                  [&](Range share) { move_share(job, share); });
}

}  // namespace sprat::kernels
