#pragma once

#include <cstdint>

#include "core/memory.hpp"

namespace sprat::kernels {

/// One worker's room for a row's distinct columns, which it puts in order.
template <class Index>
class ColumnSorter {
 public:
  explicit ColumnSorter(std::int64_t columns);

  /// Once, on the thread that will use it.
  void start() const;

  /// Where to list the columns. There is room for every one, and for one more.
  Index* found() const noexcept { return found_.data(); }

  void sort(std::int64_t count, Index* to) const;

 private:
  void sort_by_bitmap(std::int64_t count, Index* to) const;

  Scratch<Index> found_;
  std::int64_t summaries_;
  Scratch<std::uint64_t> bitmap_;  // words with a bit for each later word, which has one a column
  void (*sort_few_)(const Index*, std::int64_t, Index*);
};

}  // namespace sprat::kernels
