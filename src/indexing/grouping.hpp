#pragma once

#include <cstdint>

#include "indexing/index.hpp"
#include "kernels/group_by.hpp"

namespace sprat {

/// What a `Groups` holds.
struct Grouping : kernels::Grouped {
  std::int64_t entries;

  explicit Grouping(const CheckedIndex& index)
      : Grouped(kernels::group_by(index.values, index.size, index.summary.sorted())),
        entries(index.values.numel()) {}

  std::int64_t size() const noexcept { return offsets.numel() - 1; }
};

}  // namespace sprat
