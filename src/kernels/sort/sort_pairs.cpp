// Method. A counting sort by the major key, and then, if that is needed, a sort of each group by
// the minor one. Each entry carries that along, since fetching it through an order would miss the
// cache.
#include <algorithm>
#include <functional>

#include "core/element.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/index/tabulate.hpp"
#include "kernels/sort/counting_sort.hpp"
#include "kernels/sort/group_by.hpp"
#include "kernels/sort/sort_lines.hpp"

namespace sprat::kernels {
namespace {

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
SortedPairs sort_by_major(const SortPairs& job) {
  const std::int64_t entries = job.major.values.size();
  const Array offsets = Array::empty({saturating_sum(job.major.size, 1)}, dtype_of<I>);
  const Array tags = Array::empty({entries}, dtype_of<Tag>);
  const Array minors = Array::empty({entries}, dtype_of<I>);
  const IntoBoth<I, Tag> sink{{tags.mutable_data<Tag>()}, {minors.mutable_data<I>()}};
  I* offset = offsets.mutable_data<I>();
  offset[job.major.size] = static_cast<I>(entries);

  const auto sort = [&](const auto& major_of, const auto& minor_of, const auto& tag_of) {
    counting_sort(
        entries, job.major.size, major_of,
        [=](std::int64_t i) {
          return Tagged<I, Tag>{static_cast<Tag>(tag_of(i)), static_cast<I>(minor_of(i))};
        },
        sink, offset);
  };
  const auto reader = [](const auto* values) {
    return [values](std::int64_t i) { return values[i]; };
  };
  job.major.values.visit([&](const auto* major) {
    job.minor.values.visit([&](const auto* minor) {
      if (job.tags) {
        sort(reader(major), reader(minor), reader(job.tags->data<Tag>()));
      } else if constexpr (std::is_same_v<I, Tag>) {
        sort(reader(major), reader(minor), std::identity{});
      }
    });
  });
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
  const DType dtype = std::max(job.dtype, index_dtype_for(std::max(entries, major.size)));
  SortedPairs sorted = visit_index_dtype(dtype, [&]<class I>(std::type_identity<I>) {
    return visit_index_dtype(
        job.tags ? job.tags->dtype() : dtype,
        [&]<class Tag>(std::type_identity<Tag>) { return sort_by_major<I, Tag>(job); });
  });
  if (job.tags) return sorted;
  Array& order = *sorted.by_major.order;  // NOLINT(bugprone-unchecked-optional-access)
  if (!job.minors_rise && !summarize(minor.values).sorted())
    sort_lines(sorted.by_major.offsets, sorted.minors, minor.size, order);
  order = order.astype(index_dtype_for(entries));
  return sorted;
}

}  // namespace sprat::kernels
