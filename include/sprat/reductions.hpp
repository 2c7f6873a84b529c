// Reductions of a sparse tensor along any of its dimensions.
#pragma once

#include <optional>
#include <variant>

#include "sprat/array.hpp"
#include "sprat/reduce.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

struct ReduceOptions {
  std::optional<Dims> dim = {};  ///< By default, all.
  bool keepdim = false;
  /// Casts the values first. By default integers and bool give int64 in a sum or a product, and
  /// float64 in a mean.
  std::optional<DType> dtype = {};
};

/// Counts the stored entries only, and stores nothing where there are none.
///
/// The result keeps the layout with `keepdim`, or if both of a matrix's dimensions are left. It is
/// dense if no sparse dimension is left, with 0 (`prod`: 1) for no entries. Otherwise it is COO.
std::variant<SparseTensor, Array> reduce_stored(const SparseTensor& a, Reduce reduce,
                                                const ReduceOptions& options = {});

struct DenseReduceOptions {
  std::optional<Dims> dim = {};
  bool keepdim = false;
  std::optional<DType> dtype = {};
  std::optional<Array> out = {};
};

// These count the zeros too.
Array sum(const SparseTensor& a, const DenseReduceOptions& options = {});
Array mean(const SparseTensor& a, const DenseReduceOptions& options = {});
Array max(const SparseTensor& a, const DenseReduceOptions& options = {});
Array min(const SparseTensor& a, const DenseReduceOptions& options = {});

/// Over the stored entries along `dim`, as if the others were minus infinity.
SparseTensor softmax(const SparseTensor& a, int dim = -1, const SparseOutOptions& options = {});
SparseTensor log_softmax(const SparseTensor& a, int dim = -1, const SparseOutOptions& options = {});

}  // namespace sprat
