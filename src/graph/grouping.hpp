#pragma once

#include <cstdint>
#include <optional>

#include "core/call.hpp"
#include "core/lazy.hpp"
#include "core/parallel.hpp"
#include "dense/index.hpp"
#include "kernels/sort/group_by.hpp"

namespace sprat {

/// An assignment of entries to groups, in two forms: each entry's group, and each group's entries.
/// It is given one, and builds and keeps the other if that is asked for.
class Grouping {
 public:
  /// Shares the index.
  explicit Grouping(const CheckedIndex& index);
  /// Shares valid, contiguous offsets. Entries before and after them belong to no group.
  explicit Grouping(const Array& offsets);
  /// Shares both forms, which have been checked.
  Grouping(const Array& index, kernels::Grouped grouped);

  std::int64_t size() const noexcept { return size_; }
  /// The entries that belong to a group.
  Range members() const noexcept { return members_; }
  /// Whether the entries are in the order of their groups.
  bool sorted() const noexcept { return sorted_; }

  /// The group of each of the `members()`.
  const Array& index() const;
  const kernels::Grouped& grouped() const;
  /// The entries in each group, as int64.
  Array counts() const;
  /// The index that it was given, if any, which may be the caller's memory.
  const std::optional<Array>& given_index() const noexcept { return given_index_; }
  Array borrowed() const { return given_index_.value_or(Array{}); }

  /// Dimension `dim` of `src` has a slice for each entry.
  void expect_entries(const Call& call, const Array& src, int dim) const;

 private:
  std::int64_t size_;
  Range members_;
  bool sorted_;
  std::optional<Array> given_index_;
  std::optional<kernels::Grouped> given_grouped_;
  Lazy<Array> index_;
  Lazy<kernels::Grouped> grouped_;
};

}  // namespace sprat
