// Method. A counting sort by the minor key, if that is needed, and then one by the major key. Each
// entry carries its keys along, since fetching them through an order would miss the cache, and it
// carries them in one record, so that placing it touches one cache line.
//
// Workspace: two indices for each entry, or five with both sorts, beside the sorts' own.
#include <algorithm>
#include <functional>

#include "core/element.hpp"
#include "kernels/counting_sort.hpp"
#include "kernels/group_by.hpp"
#include "kernels/index_scan.hpp"
#include "kernels/tabulate.hpp"

namespace sprat::kernels {
namespace {

template <class I>
struct Numbered {
  I number;
  I minor;
};

bool in_order(Indices majors, Indices minors) {
  return majors.visit([&](const auto* major) {
    return minors.visit([&](const auto* minor) {
      return !parallel_find(std::max<std::int64_t>(majors.size() - 1, 0), [=](std::int64_t i) {
        return major[i + 1] - (minor[i + 1] < minor[i] ? 1 : 0) < major[i];
      });
    });
  });
}

template <class I, class Major, class Entry>
void sort_twice(std::int64_t entries, Major major, std::int64_t majors, Entry entry,
                std::int64_t minors, Numbered<I>* sorted, I* offsets) {
  struct Whole {
    Numbered<I> entry;
    I major;
  };
  const Scratch<Whole> by_minor{entries};
  counting_sort(
      entries, minors, [=](std::int64_t i) { return entry(i).minor; },
      [=](std::int64_t i) { return Whole{entry(i), static_cast<I>(major(i))}; }, by_minor.data(),
      Scratch<I>{minors}.data());
  const Whole* whole = by_minor.data();
  counting_sort(
      entries, majors, [=](std::int64_t i) { return whole[i].major; },
      [=](std::int64_t i) { return whole[i].entry; }, sorted, offsets);
}

template <class I>
SortedPairs sort_as(const Key& major, const Key& minor, bool minors_rise, DType minors_dtype) {
  const std::int64_t entries = major.values.size();
  const Array offsets = Array::empty({saturating_sum(major.size, 1)}, dtype_of<I>);
  I* offset = offsets.mutable_data<I>();
  offset[major.size] = static_cast<I>(entries);
  const Scratch<Numbered<I>> scratch{entries};
  Numbered<I>* sorted = scratch.data();

  major.values.visit([&](const auto* majors) {
    const auto major_of = [majors](std::int64_t i) { return majors[i]; };
    const auto entry_of = [minors = minor.values](std::int64_t i) {
      return Numbered<I>{static_cast<I>(i), static_cast<I>(minors[i])};
    };
    if (minors_rise) {
      counting_sort(entries, major.size, major_of, entry_of, sorted, offset);
    } else {
      sort_twice(entries, major_of, major.size, entry_of, minor.size, sorted, offset);
    }
  });
  const Array order =
      tabulate(entries, index_dtype_for(entries), [=](std::int64_t p) { return sorted[p].number; });
  return {{offsets, order},
          tabulate(entries, minors_dtype, [=](std::int64_t p) { return sorted[p].minor; })};
}

}  // namespace

SortedPairs sort_pairs(const Key& major, const Key& minor, bool minors_rise, DType minors_dtype) {
  const std::int64_t entries = major.values.size();
  if (in_order(major.values, minor.values)) {
    return {group_by(major.values, major.size, true),
            map_indices(minor.values, minors_dtype, std::identity{})};
  }
  minors_rise = minors_rise || summarize(minor.values).sorted();
  const DType carried = index_dtype_for(std::max({entries, major.size, minor.size}));
  return visit_index_dtype(carried, [&]<class I>(std::type_identity<I>) {
    return sort_as<I>(major, minor, minors_rise, minors_dtype);
  });
}

}  // namespace sprat::kernels
