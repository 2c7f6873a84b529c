// The merge engine: the union or the intersection of two stacks of sorted lines, line by line.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/merge/replay.hpp"
#include "sprat/array.hpp"

namespace sprat::kernels {

/// Contiguous arrays of one index dtype. The indices rise strictly along each line.
struct SortedLines {
  Array offsets;
  Array indices;
};

/// Which entries of two operands meet in each entry of the result.
class Merge {
 public:
  /// The operands have as many lines, and one dtype, which can count all their entries together.
  /// An entry's values have `width` elements.
  Merge(Keep keep, const SortedLines& a, const SortedLines& b, std::int64_t width);

  const Array& offsets() const noexcept { return offsets_; }
  std::int64_t entries() const noexcept { return shares_.back().first_entry; }

  /// Writes the result's entries. See `replay`.
  void fill(std::span<const MergedCoordinate> coordinates, const MapBinary& values) const;

  /// A place in both operands, before which all indices in that line are less than any after it.
  struct Cut {
    std::int64_t line;
    std::int64_t i;
    std::int64_t j;
  };

 private:
  // One task's part. One more marks the end.
  struct Share {
    Cut from{};
    std::int64_t first_entry = 0;
    const std::uint8_t* steps = nullptr;
    std::int64_t step_count = 0;
  };

  template <class I>
  void walk(const SortedLines& a, const SortedLines& b, std::int64_t width);

  Keep keep_;
  Array offsets_;
  Array steps_;
  std::vector<Share> shares_;
};

/// Where each entry of `part` is in `whole`, if all are there. They have as many lines, and one
/// dtype.
std::optional<Array> find_all(const SortedLines& part, const SortedLines& whole);

}  // namespace sprat::kernels
