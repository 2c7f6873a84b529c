// Method. No comparison is a branch. In a short line, an entry's place is the number of those that
// belong before it, which is counted in vectors. A longer line takes a counting sort for each digit
// of its keys, within one core's cache, or on all the threads if it is crowded.
//
// Workspace: the longest line, for each thread or for all of them.
#include "kernels/sort/sort_lines.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sort/sort_lines.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "kernels/index/positions.hpp"
#include "kernels/sort/counting_sort.hpp"
#include "kernels/views.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

constexpr std::size_t kLongest = kThresholds[Threshold{"short_line"}.row].usual;

// From place `kLongest - 1 - i` on, it has -1 in each lane after lane `i`.
template <class I>
constexpr auto kLater = [] {
  std::array<I, 2 * kLongest> lanes{};
  std::fill_n(lanes.begin() + kLongest, kLongest, -1);
  return lanes;
}();

// `keys` may be read up to a vector past `count`.
template <class I>
HWY_INLINE void rank_into(const I* keys, const I* tags, I count, IntoBoth<I, I> to) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<I> d;
  constexpr auto kLanes = static_cast<I>(hn::MaxLanes(hn::ScalableTag<I>{}));
  const auto minus_one_if = [&](auto mask) HWY_ATTR { return hn::VecFromMask(d, mask); };
  std::array<I, kLongest> ranks;
  for (I first = 0; first < count; first += kLanes) {
    const auto own = hn::LoadU(d, keys + first);
    auto rank = hn::Zero(d);
    I i = 0;
    // An equal key counts if it comes earlier.
    for (; i < first; ++i) rank = hn::Sub(rank, minus_one_if(hn::Lt(hn::Set(d, keys[i] - 1), own)));
    for (; i < std::min<I>(first + kLanes, count); ++i) {
      const auto key = hn::Add(hn::Set(d, keys[i]),
                               hn::LoadU(d, kLater<I>.data() + (kLongest - 1) - (i - first)));
      rank = hn::Sub(rank, minus_one_if(hn::Lt(key, own)));
    }
    for (; i < count; ++i) rank = hn::Sub(rank, minus_one_if(hn::Lt(hn::Set(d, keys[i]), own)));
    hn::StoreU(rank, d, ranks.data() + first);
  }
  for (I i = 0; i < count; ++i) to.put(ranks.data()[i], {tags[i], keys[i]});
}

// Sorts those of the lines that have up to `longest` entries.
template <class I>
void sort_short_lines(const I* offsets, Range lines, std::int64_t longest, IntoBoth<I, I> all) {
  // Entries are staged well before they are read, since a vector cannot be forwarded from stores.
  constexpr std::int64_t kStaged = 1024;
  std::array<I, kStaged + kLongest> keys{};
  std::array<I, kStaged + kLongest> tags;
  Range staged{0, 0};
  for (std::int64_t line = lines.begin; line < lines.end; ++line) {
    const I first = offsets[line];
    const I count = offsets[line + 1] - first;
    if (count < 2 || count > longest) continue;
    if (first + count > staged.end) {
      staged = {first, std::min<std::int64_t>(first + kStaged, offsets[lines.end])};
      std::copy_n(all.keys.items + first, staged.size(), keys.data());
      std::copy_n(all.tags.items + first, staged.size(), tags.data());
    }
    const std::int64_t place = first - staged.begin;
    rank_into(keys.data() + place, tags.data() + place, count, all.from(first));
  }
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {
namespace {

constexpr int kMostDigitBits = 11;

// `pass(count, digits, digit, item, sink, starts)` is a counting sort.
template <class I, class Pass>
void sort_by_digits(IntoBoth<I, I> line, IntoBoth<I, I> spare, std::int64_t count, int bits,
                    const Pass& pass) {
  const std::int64_t passes = ceil_div(bits, std::min(bit_width(count) + 1, kMostDigitBits));
  std::array<I, 1 << kMostDigitBits> starts;
  for (std::int64_t i = 0; i < passes; ++i) {
    const Range digit = share_of(bits, passes, i);
    const I mask = (I{1} << digit.size()) - 1;
    pass(
        count, mask + 1, [=](std::int64_t p) { return (line.keys.items[p] >> digit.begin) & mask; },
        [=](std::int64_t p) { return Tagged<I, I>{line.tags.items[p], line.keys.items[p]}; }, spare,
        starts.data());
    std::swap(line, spare);
  }
  if (passes % 2 == 0) return;
  std::copy_n(line.keys.items, count, spare.keys.items);
  std::copy_n(line.tags.items, count, spare.tags.items);
}

template <class I>
void sort_lines_as(const I* offsets, std::int64_t lines, IntoBoth<I, I> all, int bits) {
  const auto length = [=](std::int64_t line) -> std::int64_t {
    return offsets[line + 1] - offsets[line];
  };
  const std::int64_t entries = offsets[lines];
  const std::int64_t short_line = value_of("short_line");
  const Array found =
      positions_where(lines, [=](std::int64_t i) { return length(i) > short_line; });
  const Indices long_lines = found;

  std::int64_t room = 0;
  for (std::int64_t i = 0; i < long_lines.size(); ++i) {
    const std::int64_t count = length(long_lines[i]);
    if (!exceeds(count, "crowded_bucket")) {
      room = std::max(room, count);
      continue;
    }
    const Scratch<I> spare{2 * count};
    sort_by_digits<I>(all.from(offsets[long_lines[i]]), {{spare.data()}, {spare.data() + count}},
                      count, bits, [](const auto&... sort) { distribute(sort...); });
  }

  const bool has_long = exceeds(room, "short_line");
  const auto sort_short = SPRAT_DISPATCH(sort_short_lines<I>);
  const std::int64_t tasks = task_count(entries, kLightGrain / 4);
  const std::int64_t workers = worker_count(tasks);
  const Scratch<I> spares{2 * room * workers};
  parallel_workers(workers, tasks, [&](std::int64_t worker, std::int64_t task) {
    const Range share = share_of(entries, tasks, task);
    const Range own{std::lower_bound(offsets, offsets + lines, share.begin) - offsets,
                    std::lower_bound(offsets, offsets + lines, share.end) - offsets};
    sort_short(offsets, own, short_line, all);
    I* spare = spares.data() + 2 * room * worker;
    for (std::int64_t line = own.begin; has_long && line < own.end; ++line) {
      if (length(line) <= short_line || length(line) > room) continue;
      sort_by_digits<I>(all.from(offsets[line]), {{spare}, {spare + room}}, length(line), bits,
                        [](const auto&... sort) { distribute_alone(sort...); });
    }
  });
}

}  // namespace

void sort_lines(const Array& offsets, const Array& keys, std::int64_t size, const Array& tags) {
  visit_index_dtype(keys.dtype(), [&]<class I>(std::type_identity<I>) {
    sort_lines_as<I>(offsets.data<I>(), offsets.numel() - 1,
                     {{tags.mutable_data<I>()}, {keys.mutable_data<I>()}},
                     std::min(bit_width(size - 1), std::numeric_limits<I>::digits));
  });
}

}  // namespace sprat::kernels
#endif
