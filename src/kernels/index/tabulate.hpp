// Index arrays from a formula.
#pragma once

#include <cstdint>

#include "core/parallel.hpp"
#include "kernels/views.hpp"

namespace sprat::kernels {

/// Sets each element `i` of the contiguous, int32 or int64 `indices` to `formula(i)`.
template <class Formula>
void tabulate_into(const Array& indices, const Formula& formula) {
  visit_index_dtype(indices.dtype(), [&]<class I>(std::type_identity<I>) {
    I* index = indices.mutable_data<I>();
    parallel_ranges(indices.numel(), kLightGrain, [&formula, index](Range range) {
      const Formula local = formula;  // which no store can then alias
      for (std::int64_t i = range.begin; i < range.end; ++i) index[i] = static_cast<I>(local(i));
    });
  });
}

template <class Formula>
Array tabulate(std::int64_t count, DType dtype, const Formula& formula) {
  Array indices = Array::empty({count}, dtype);
  tabulate_into(indices, formula);
  return indices;
}

/// `formula(index)` for each of `indices`.
template <class Formula>
Array map_indices(Indices indices, DType dtype, const Formula& formula) {
  return tabulate(indices.size(), dtype, [=](std::int64_t i) { return formula(indices[i]); });
}

}  // namespace sprat::kernels
