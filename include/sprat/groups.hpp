// Reducing the slices of a dense array by group.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "sprat/array.hpp"
#include "sprat/reduce.hpp"

namespace sprat {

struct Grouping;

/// An assignment of entries to groups: checked and sorted once, then reused by every call.
/// It owns its indices and never changes, so threads may share it.
class Groups {
 public:
  /// Entry `i` is in group `index[i]`. Without `size`, the largest index names the last group.
  explicit Groups(const Array& index, std::optional<std::int64_t> size = {});

  /// The number of groups.
  std::int64_t size() const noexcept;
  /// The number of entries.
  std::int64_t entries() const noexcept;
  /// The entries in each group, as int64.
  Array counts() const;

  /// For sprat's own use.
  const Grouping& grouping() const noexcept { return *grouping_; }

 private:
  std::shared_ptr<const Grouping> grouping_;
};

struct AggregateOptions {
  Reduce reduce = Reduce::sum;
  std::optional<std::int64_t> size = {};  ///< The number of groups.
  int dim = 0;
  std::optional<Array> out = {};
};

/// Reduces the slices of `src` along `dim` that share a group. An empty group gives 0 (`prod`: 1).
Array aggregate(const Array& src, const Groups& groups, const AggregateOptions& options = {});
Array aggregate(const Array& src, const Array& index, const AggregateOptions& options = {});

/// For `max` and `min`. The arg is a position along `dim`, or `src.size(dim)` for an empty group.
WithArg aggregate_with_arg(const Array& src, const Groups& groups, const AggregateOptions& options);
WithArg aggregate_with_arg(const Array& src, const Array& index, const AggregateOptions& options);

}  // namespace sprat
