#include "graph/grouping.hpp"

#include <utility>

#include "core/element.hpp"

namespace sprat {

Grouping::Grouping(const CheckedIndex& index)
    : size_(index.size),
      members_{0, index.values.numel()},
      sorted_(index.summary.sorted()),
      given_index_(index.values) {}

Grouping::Grouping(const Array& offsets)
    : size_(offsets.numel() - 1),
      members_{kernels::Indices{offsets}[0], kernels::Indices{offsets}[size_]},
      sorted_(true),
      given_grouped_({offsets, std::nullopt}) {}

Grouping::Grouping(const Array& index, kernels::Grouped grouped)
    : size_(grouped.offsets.numel() - 1),
      members_{0, index.numel()},
      sorted_(!grouped.order),
      given_index_(index),
      given_grouped_(std::move(grouped)) {}

const Array& Grouping::index() const {
  if (given_index_) return *given_index_;
  return index_.get([this] {
    Array keys = Array::empty({members_.size()}, index_dtype_for(size_));
    kernels::offsets_to_keys(grouped().offsets, keys);
    return keys;
  });
}

const kernels::Grouped& Grouping::grouped() const {
  if (given_grouped_) return *given_grouped_;
  return grouped_.get([this] { return kernels::group_by(given_index_, size_, sorted_); });
}

Array Grouping::counts() const {
  Array counts = Array::empty({size_}, DType::int64);
  auto* count = counts.mutable_data<std::int64_t>();
  kernels::Indices{grouped().offsets}.visit([&](const auto* offset) {
    parallel_ranges(size_, kLightGrain, [=](Range range) {
      for (std::int64_t g = range.begin; g < range.end; ++g) count[g] = offset[g + 1] - offset[g];
    });
  });
  return counts;
}

void Grouping::expect_entries(const Call& call, const Array& src, int dim) const {
  if (given_index_) {
    call.expect_size("src", src, dim, members_.end, "entries of the index");
  } else if (members_.end > src.shape()[dim]) {
    call.fail<std::out_of_range>("indptr[", size_, "] = ", members_.end,
                                 " is out of range for dimension ", dim, " of size ",
                                 src.shape()[dim]);
  }
}

}  // namespace sprat
