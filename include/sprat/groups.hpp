// Reducing the slices of a dense array by group.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "sprat/array.hpp"
#include "sprat/reduce.hpp"

namespace sprat {

class Grouping;

/// An assignment of entries to groups: checked and sorted once, then reused by every call.
/// It owns its indices and never changes, so threads may share it.
class Groups {
 public:
  /// Entry `i` is in group `index[i]`. Without `size`, the largest index names the last group.
  explicit Groups(const Array& index, std::optional<std::int64_t> size = {});

  /// Group `g` is the entries [indptr[g], indptr[g + 1]). Those outside belong to no group.
  static Groups from_indptr(const Array& indptr);

  /// The number of groups.
  std::int64_t size() const noexcept;
  /// The number of entries that belong to a group.
  std::int64_t entries() const noexcept;
  /// The entries in each group, as int64.
  Array counts() const;

  /// For sprat's own use.
  const Grouping& grouping() const noexcept { return *grouping_; }

 private:
  friend class Edges;
  explicit Groups(std::shared_ptr<const Grouping> grouping) : grouping_(std::move(grouping)) {}

  std::shared_ptr<const Grouping> grouping_;
};

struct AggregateOptions {
  Reduce reduce = Reduce::sum;
  std::optional<std::int64_t> size = {};  ///< The number of groups.
  int dim = 0;
  double correction = 1;  ///< `var` divides by a group's count less this, or by 0 if that is less.
  std::optional<Array> out = {};
};

/// Reduces the slices of `src` along `dim` that share a group. An empty group gives 0, or 1 for
/// `prod` and minus infinity for `logsumexp`.
Array aggregate(const Array& src, const Groups& groups, const AggregateOptions& options = {});
Array aggregate(const Array& src, const Array& index, const AggregateOptions& options = {});

/// For `max` and `min`. The arg is a position along `dim`, or `src.size(dim)` for an empty group.
WithArg aggregate_with_arg(const Array& src, const Groups& groups, const AggregateOptions& options);
WithArg aggregate_with_arg(const Array& src, const Array& index, const AggregateOptions& options);

struct SoftmaxOptions {
  std::optional<std::int64_t> size = {};  ///< The number of groups.
  int dim = 0;
};

/// The softmax of `src` along `dim`, within each group. An entry in no group gets 0.
Array group_softmax(const Array& src, const Groups& groups, const SoftmaxOptions& options = {});
Array group_softmax(const Array& src, const Array& index, const SoftmaxOptions& options = {});

/// Its logarithm, which stays finite where the softmax underflows.
Array group_log_softmax(const Array& src, const Groups& groups, const SoftmaxOptions& options = {});
Array group_log_softmax(const Array& src, const Array& index, const SoftmaxOptions& options = {});

}  // namespace sprat
