// The SpMM engine:
//
//   out[s, g, :] = reduce over the entries p of group g of weight[id[p]] * x[s, source[p], :]
#pragma once

#include <atomic>
#include <cstdint>

#include "kernels/views.hpp"
#include "sprat/reduce.hpp"
#include "sprat/scalar.hpp"

namespace sprat::kernels {

/// One weight for each entry and head. Head `h` scales the `h`th of `heads` equal runs of columns.
struct Weights {
  const void* data = nullptr;     ///< If null, all are 1.
  std::int64_t entry_stride = 1;  ///< In elements, as is `head_stride`.
  std::int64_t head_stride = 0;
  std::int64_t heads = 1;

  /// An entry may be a block of weights instead, which are then of the wide dtype. Its group makes
  /// `rows` rows of `out`, and its source stands for `columns` rows of `x`.
  struct Block {
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t row_stride = 0;
    std::int64_t column_stride = 0;
  };
  Block block = {};
};

constexpr bool takes_blocks(DType dtype, Reduce reduce) noexcept {
  return kind_of(dtype) == Kind::floating && reduce == Reduce::sum;
}

constexpr bool takes_shifts(DType dtype, Reduce reduce, std::int64_t width) noexcept {
  return (dtype == DType::float32 || dtype == DType::float64) && width == 1 &&
         (reduce == Reduce::sum || reduce == Reduce::mean);
}

/// What becomes of a group's reduction before it is rounded and stored.
struct Epilogue {
  /// Optional, and may be `out` itself. An empty group gives its initial row.
  ConstRows initial = {};
  /// Whether the initial row is one more member of every group, not only of the empty ones.
  bool include_initial = true;
  /// A sum is `alpha * sum + beta * initial`.
  Scalar alpha = 1;
  Scalar beta = 1;
};

struct Spmm {
  DType dtype;  ///< Of the weights, `x`, the initial rows and `out`.
  Reduce reduce;
  std::int64_t slabs = 1;
  std::int64_t groups;
  std::int64_t width;

  /// Group `g` holds the entries [offsets[g], offsets[g + 1]).
  Indices offsets;
  /// If given, slab `s` has groups of its own, from `offsets[first_group[s]]` on.
  Indices first_group = {};
  /// Optional: each entry's row of `x`.
  Indices sources = {};
  /// If given, without blocks, `sources` are unchecked. Each batch's are then checked on their way
  /// through the cache. One that is no row of `x` sets this, and leaves the results unset.
  std::atomic<bool>* strays = nullptr;
  /// Optional, without `first_group`: see `find_shifts`. A job that `takes_shifts` is faster, to
  /// the same bits.
  const bool* shifts = nullptr;
  /// Optional: the number by which the caller knows each entry, in its weights and in `arg`.
  Indices ids = {};
  Weights weights = {};

  ConstRows x;
  std::int64_t x_rows;
  Epilogue epilogue = {};

  /// Without an initial row, an empty group gives 0, or 1 for `prod`.
  Rows out;
  /// Optional, for `max` and `min` without initial rows: the id of each first winner.
  Rows arg = {};
  DType arg_dtype = DType::int64;
  std::int64_t arg_if_empty = 0;
};

/// The order of the arithmetic depends on the width and each group's length, and on nothing else.
/// Workspace is allocated before the first write.
void spmm(const Spmm& job);

}  // namespace sprat::kernels
