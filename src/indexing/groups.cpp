#include "sprat/groups.hpp"

#include "core/parallel.hpp"
#include "indexing/grouping.hpp"

namespace sprat {

Groups::Groups(const Array& index, std::optional<std::int64_t> size)
    : grouping_(std::make_shared<Grouping>(CheckedIndex{Call{"Groups"}, "index", index, size})) {}

std::int64_t Groups::size() const noexcept { return grouping_->size(); }

std::int64_t Groups::entries() const noexcept { return grouping_->entries; }

Array Groups::counts() const {
  Array counts = Array::empty({size()}, DType::int64);
  auto* count = counts.mutable_data<std::int64_t>();
  kernels::Indices{grouping_->offsets}.visit([&](const auto* offset) {
    parallel_ranges(size(), kLightGrain, [=](Range range) {
      for (std::int64_t g = range.begin; g < range.end; ++g) count[g] = offset[g + 1] - offset[g];
    });
  });
  return counts;
}

}  // namespace sprat
