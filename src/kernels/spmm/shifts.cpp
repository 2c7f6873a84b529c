#include "kernels/spmm/shifts.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "core/thresholds.hpp"

namespace sprat::kernels {
namespace {

template <class Shifts>
bool has_runs(std::int64_t pairs, const Shifts& shifts) {
  constexpr std::int64_t kSamples = 32;
  constexpr std::int64_t kRun = 7;
  std::int64_t found = 0;
  for (std::int64_t sample = 0; sample < kSamples && pairs >= kRun; ++sample) {
    // Uneven steps, so that the edge of a grid is not met each time.
    std::int64_t g = std::min(pairs / kSamples * sample + sample * sample % 23, pairs - kRun);
    const std::int64_t end = g + kRun;
    while (g < end && shifts(g)) ++g;
    found += g == end ? 1 : 0;
  }
  return reaches(found, "shifted_samples");
}

}  // namespace

std::optional<Array> find_shifts(Indices offsets, Indices sources) {
  const std::int64_t pairs = offsets.size() - 2;
  return sources.visit([=](const auto* source) -> std::optional<Array> {
    const auto shifts = [=](std::int64_t g) {
      const Range own{offsets[g], offsets[g + 1]};
      if (own.size() == 0 || own.size() != offsets[g + 2] - own.end) return false;
      return std::equal(source + own.begin, source + own.end, source + own.end,
                        [](auto mine, auto next) { return mine == next - 1; });
    };
    if (!has_runs(pairs, shifts)) return std::nullopt;
    Array found = Array::empty({pairs + 1}, DType::boolean);
    bool* const flags = found.mutable_data<bool>();
    parallel_ranges(pairs, kLightGrain / 4, [=](Range groups) {
      for (std::int64_t g = groups.begin; g < groups.end; ++g) flags[g] = shifts(g);
    });
    flags[pairs] = false;
    return found;
  });
}

}  // namespace sprat::kernels
