// The slots that a scatter names, as an array of their own. With it, the cost of a few entries into
// a large array follows those entries.
#pragma once

#include <cstdint>

#include "kernels/views.hpp"
#include "sprat/array.hpp"

namespace sprat::kernels {

/// Whether the slots far outnumber the entries.
bool are_few(std::int64_t entries, std::int64_t slots) noexcept;

/// The fewest slots that do.
std::int64_t slots_for_few(std::int64_t entries) noexcept;

/// In the array of its own, a slot has the number of the first entry that names it in its lane.
class NamedSlots {
 public:
  /// Borrows the values of `index`, which are in range and not empty.
  NamedSlots(const StridedIndex& index, int dim);

  /// The index into that array, and its values.
  StridedIndex index() const { return {firsts_, given_.shape, given_.strides}; }
  const Array& firsts() const noexcept { return firsts_; }

  /// That array, from the slots of `x`. Of its `slots`, those past the entries are unset.
  Array read(const Array& x, DType dtype, std::int64_t slots) const;

  /// Sets `out` to `initial`, with the slots of `part` back in their places.
  void write(const Array& part, const Array& initial, const Array& out) const;

 private:
  StridedIndex given_;
  int dim_;
  Array firsts_;
};

}  // namespace sprat::kernels
