// How a strided scatter is cut up and walked. scatter_elements.cpp has the method and its terms.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>

#include "core/thresholds.hpp"
#include "kernels/cache.hpp"
#include "kernels/index/chunks.hpp"
#include "kernels/index/named_slots.hpp"
#include "kernels/index/scatter_elements.hpp"
#include "kernels/index/strided_loop.hpp"
#include "platform/compiler.hpp"
#include "sprat/runtime.hpp"

namespace sprat::kernels {

/// An operand's strides within a panel: along `dim`, and from lane to lane.
struct Steps {
  std::int64_t along;
  std::int64_t lane;
};

struct Panel {
  std::int64_t lanes;
  std::int64_t out;  // where its first lane starts, in each operand
  std::int64_t index;
  std::int64_t src;
};

/// All that the shapes and strides decide.
struct ScatterPlan {
  static constexpr std::int64_t kLineOfLanes = 16;

  explicit ScatterPlan(const ScatterElements& job)
      : loop(job.index.shape.without(job.dim),
             {job.out.strides().without(job.dim), job.index.strides.without(job.dim),
              job.src.strides().without(job.dim)}),
        indices(job.index.values),
        entries(job.index.shape[job.dim]),
        slots(job.out.shape()[job.dim]),
        out{job.out.strides()[job.dim], loop.step(0)},
        index{job.index.strides[job.dim], loop.step(1)},
        src{job.src.strides()[job.dim], loop.step(2)},
        lanes_inner(loop.run_length() > 2 && std::abs(index.lane) + std::abs(src.lane) <
                                                 std::abs(index.along) + std::abs(src.along)),
        few_entries(are_few(entries, slots)) {
    const std::int64_t trailing = volume(job.index.shape.after(job.dim + 1));
    const bool many_lanes = trailing > 1 ? reaches(loop.size(), "adjacent_lanes")
                                         : reaches(loop.size(), "separate_lanes");
    if (!many_lanes) chunks = chunk_count(entries, slots);
    // Totals pay by being compact, or by keeping threads off each other's lines of `out`.
    totals_pay = trailing > 1 &&
                 (entries >= 2 * slots || (!few_entries && !reaches(trailing, "adjacent_lanes")));

    // No result depends on how the lanes are cut.
    const std::int64_t own_lanes =
        chunks > 1 ? loop.size() : ceil_div(loop.size(), get_num_threads());
    panel_lanes = std::min({loop.run_length(), own_lanes,
                            lanes_inner ? kLineOfLanes : ceil_div(2048, entries + slots)});
    totals = lanes_inner ? Steps{panel_lanes, 1} : Steps{1, slots};
  }

  /// Calls `visit(target, source)` with each element's target in `table`, and its offset in `src`.
  template <class Target, class Visit>
  void walk(const Panel& panel, Range range, Target* table, Steps to, Visit visit) const {
    struct Level {
      std::int64_t count, index, src, to;
    };
    Level inner{range.size(), index.along, src.along, 0};
    Level outer{panel.lanes, index.lane, src.lane, to.lane};
    if (lanes_inner) std::swap(inner, outer);
    const std::int64_t first = panel.src + range.begin * src.along;
    const bool simple = inner.index == 1 && inner.src == 1 && inner.to == 0 && to.along == 1;
    const auto limit = static_cast<std::uint64_t>(slots);
    const bool prefetches = simple && inner.count > kLinesFromMemory &&
                            exceeds(slots * std::int64_t{sizeof(Target)}, "far_slots_bytes");
    const std::int64_t prefetched = prefetches ? inner.count - kLinesFromMemory : 0;
    const bool fine =
        indices.from(panel.index + range.begin * index.along).visit([=](const auto* all) {
          for (std::int64_t i = 0; i < outer.count; ++i) {
            const auto* named = all + i * outer.index;
            Target* const target = table + i * outer.to;
            const std::int64_t source = first + i * outer.src;
            if (simple) {
              const auto slot = [=](std::int64_t j) {
                return static_cast<std::uint64_t>(named[j]);
              };
              std::int64_t j = 0;
              for (; j < prefetched && slot(j) < limit; ++j) {
                prefetch_to_write<CacheLevel::second>(target +
                                                      std::min(slot(j + kLinesFromMemory), limit));
                visit(target[slot(j)], source + j);
              }
              for (; j < inner.count; ++j) {
                if (slot(j) >= limit) [[unlikely]]
                  return false;
                visit(target[slot(j)], source + j);
              }
              continue;
            }
            for (std::int64_t j = 0; j < inner.count; ++j) {
              const std::int64_t slot = named[j * inner.index];
              if (static_cast<std::uint64_t>(slot) >= limit) [[unlikely]]
                return false;
              visit(target[j * inner.to + slot * to.along], source + j * inner.src);
            }
          }
          return true;
        });
    if (!fine) met_bad_index = true;
  }

  StridedLoop<3> loop;
  Indices indices;
  std::int64_t entries;
  std::int64_t slots;
  Steps out;
  Steps index;
  Steps src;
  bool lanes_inner;
  bool few_entries;
  bool totals_pay;
  std::int64_t chunks = 1;
  std::int64_t panel_lanes;
  Steps totals;
  mutable std::atomic<bool> met_bad_index = false;
};

}  // namespace sprat::kernels
