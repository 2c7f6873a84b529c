// Method. A counting sort by the minor key, if that is needed, and then one by the major key. Each
// entry carries its keys along, since fetching them through an order would miss the cache.
//
// Workspace: three indices for each entry if there are two sorts, beside the sorts' own.
#include <algorithm>
#include <functional>

#include "core/element.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/index/tabulate.hpp"
#include "kernels/sort/counting_sort.hpp"
#include "kernels/sort/group_by.hpp"

namespace sprat::kernels {
namespace {

template <class I, class Tag>
struct Tagged {
  Tag tag;
  I minor;
};

template <class I, class Tag>
struct IntoBoth {
  void put(std::int64_t position, Tagged<I, Tag> item) const {
    tags.put(position, item.tag);
    minors.put(position, item.minor);
  }
  [[gnu::always_inline]] void prefetch(std::int64_t position) const {
    tags.prefetch(position);
    minors.prefetch(position);
  }

  Into<Tag> tags;
  Into<I> minors;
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

template <class I, class Tag>
SortedPairs sort_as(const SortPairs& job, bool minors_rise) {
  const std::int64_t entries = job.major.values.size();
  const Array offsets = Array::empty({saturating_sum(job.major.size, 1)}, dtype_of<I>);
  const Array tags = Array::empty({entries}, dtype_of<Tag>);
  const Array minors = Array::empty({entries}, dtype_of<I>);
  const IntoBoth<I, Tag> sink{{tags.mutable_data<Tag>()}, {minors.mutable_data<I>()}};
  I* offset = offsets.mutable_data<I>();
  offset[job.major.size] = static_cast<I>(entries);

  const auto tagged = [tag = job.tags, minor = job.minor.values](std::int64_t i) {
    return Tagged<I, Tag>{static_cast<Tag>(tag.map(i)), static_cast<I>(minor[i])};
  };
  if (minors_rise) {
    job.major.values.visit([&](const auto* major) {
      counting_sort(
          entries, job.major.size, [=](std::int64_t i) { return major[i]; }, tagged, sink, offset);
    });
    return {{offsets, tags}, minors};
  }

  struct Whole {
    Tagged<I, Tag> tagged;
    I major;
  };
  const Scratch<Whole> by_minor{entries};
  job.minor.values.visit([&](const auto* minor) {
    counting_sort(
        entries, job.minor.size, [=](std::int64_t i) { return minor[i]; },
        [=, major = job.major.values](std::int64_t i) {
          return Whole{tagged(i), static_cast<I>(major[i])};
        },
        Into{by_minor.data()}, Scratch<I>{job.minor.size}.data());
  });
  const Whole* whole = by_minor.data();
  counting_sort(
      entries, job.major.size, [=](std::int64_t i) { return whole[i].major; },
      [=](std::int64_t i) { return whole[i].tagged; }, sink, offset);
  return {{offsets, tags}, minors};
}

}  // namespace

SortedPairs sort_pairs(const SortPairs& job) {
  const Key& major = job.major;
  const Key& minor = job.minor;
  if (in_order(major.values, minor.values)) {
    return {group_by(major.values, major.size, true),
            map_indices(minor.values, job.dtype, std::identity{})};
  }
  const std::int64_t entries = major.values.size();
  const bool minors_rise = job.minors_rise || summarize(minor.values).sorted();
  const DType dtype = std::max(job.dtype, index_dtype_for(std::max(entries, major.size)));
  const bool wide_tags =
      job.tags ? job.tags.int32_or_null() == nullptr : index_dtype_for(entries) == DType::int64;
  return visit_index_dtype(dtype, [&]<class I>(std::type_identity<I>) {
    return wide_tags ? sort_as<I, std::int64_t>(job, minors_rise)
                     : sort_as<I, std::int32_t>(job, minors_rise);
  });
}

}  // namespace sprat::kernels
