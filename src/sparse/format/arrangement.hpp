// Putting elements into the canonical order of CSR, CSC or COO.
#pragma once

#include <optional>

#include "kernels/sort/group_by.hpp"
#include "sparse/format/coordinates.hpp"
#include "sparse/format/geometry.hpp"

namespace sprat {

/// Sorted, unique indices, and where their values come from among the original elements.
struct Arrangement {
  Array indptr;  ///< Empty for COO.
  Array indices;
  /// The first element at each entry's position. None if entry `i` is element `i`.
  std::optional<Array> firsts = {};
  /// All the elements at each entry's position, if some share one.
  std::optional<kernels::Grouped> duplicates = {};

  std::int64_t entries() const { return indices.shape().back(); }

  /// The entries' values, from `elements` of shape (count, ...), as a fresh array.
  Array values_from(const Array& elements, Reduce reduce = Reduce::sum) const;
  /// The entry that each element belongs to.
  Array entry_of_elements() const;
};

/// What is known of the order in which elements come.
enum class Order : std::uint8_t {
  any,
  /// No two share a position, and those that differ in just one dimension rise along it. That holds
  /// for every layout's own order, but for COO's before it is coalesced.
  canonical,
};

/// `coordinates` has `count` elements in each dimension of `target`, which has no blocks. The
/// result's indices are `index_dtype`, unless they need more.
Arrangement arrange(const Coordinates& coordinates, std::int64_t count, const Geometry& target,
                    DType index_dtype, Order order = Order::any);

/// Whether each element's value can take the place of its number in a sort.
bool can_carry(const Array& values);

struct Carried {
  Array indptr;
  Array indices;
  Array values;
};

/// `arrange` and `values_from` in one pass, for canonical elements and a compressed `target`.
Carried arrange_carrying(const Coordinates& coordinates, const Array& values,
                         const Geometry& target, DType index_dtype);

}  // namespace sprat
