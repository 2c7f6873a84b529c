// Matrix products.
#pragma once

#include <optional>

#include "sprat/array.hpp"
#include "sprat/reduce.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

struct MatmulOptions {
  Reduce reduce = Reduce::sum;
  std::optional<Array> out = {};
};

/// `out[i, :]` is the reduction of `a[i, j] * b[j, :]` over the entries stored in row `i`.
/// An empty row gives 0 (`prod`: 1). `b` may be a vector, and batches broadcast.
Array matmul(const SparseTensor& a, const Array& b, const MatmulOptions& options = {});

/// For `max` and `min`. The arg is a position in the flattened `a.values()`, or that array's size
/// for an empty row.
WithArg matmul_with_arg(const SparseTensor& a, const Array& b, const MatmulOptions& options);

}  // namespace sprat
