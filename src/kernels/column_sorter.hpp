#pragma once

#include <cstdint>

#include "core/memory.hpp"

namespace sprat::kernels {

/// One worker's room for a row's distinct columns, which it puts in order. `I` is an index type.
template <class I>
class ColumnSorter {
 public:
  explicit ColumnSorter(std::int64_t columns);

  /// Once, on the thread that will use it.
  void start() const;

  /// Where to list the columns. There is room for every one, and for one more.
  I* found() const noexcept { return found_.data(); }

  void sort(std::int64_t count, I* to) const;

 private:
  void sort_by_bitmap(std::int64_t count, I* to) const;

  Scratch<I> found_;
  std::int64_t summaries_;
  Scratch<std::uint64_t> bitmap_;  // words with a bit for each later word, which has one a column
  void (*sort_few_)(const I*, std::int64_t, I*);
};

}  // namespace sprat::kernels
