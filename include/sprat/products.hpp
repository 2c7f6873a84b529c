// Matrix products. An operand may be a vector or a batch, and batches broadcast. None may have
// dense dimensions. A sparse result has the layout of the first sparse operand.
#pragma once

#include <cstdint>
#include <optional>

#include "sprat/array.hpp"
#include "sprat/reduce.hpp"
#include "sprat/scatter.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

struct MatmulOptions {
  Reduce reduce = Reduce::sum;
  std::optional<Array> out = {};
  DType arg_dtype = DType::int64;  ///< Or int32, from which a backward pass is faster.
};

/// `out[i, :]` is the reduction of `a[i, j] * b[j, :]` over the entries stored in row `i`.
/// An empty row gives 0 (`prod`: 1).
Array matmul(const SparseTensor& a, const Array& b, const MatmulOptions& options = {});

/// For `max` and `min`. The arg is a position in the flattened `a.values()`, or that array's size
/// for an empty row.
WithArg matmul_with_arg(const SparseTensor& a, const Array& b, const MatmulOptions& options);

Array matmul(const Array& a, const SparseTensor& b, const OutOptions& options = {});

/// It stores each position that some product reaches. If `a` has blocks, the result's have their
/// rows, and the columns of `b`'s, or else as many of `a`'s as divide the shape.
SparseTensor matmul(const SparseTensor& a, const SparseTensor& b,
                    const SparseOutOptions& options = {});

struct LargestOptions {
  std::optional<std::int64_t> top_k = {};  ///< The most that a row keeps.
  std::optional<Scalar> threshold = {};    ///< What is kept is greater.
  SparseTensor* out = nullptr;
};

/// The largest non-zeros along the last dimension of `a @ b`, which is never held whole. NaN is the
/// largest, and a tie goes to the lower column. The result has no blocks.
SparseTensor matmul_largest(const SparseTensor& a, const SparseTensor& b,
                            const LargestOptions& options);

/// `a @ b` at the pattern of `mask` only, and in its layout. The values of `mask` are not read.
SparseTensor matmul_masked(const SparseTensor& a, const SparseTensor& b, const SparseTensor& mask,
                           const SparseOutOptions& options = {});

struct DenseAddmmOptions {
  Scalar beta = 1;  ///< If 0, `c` is not read.
  Scalar alpha = 1;
  std::optional<Array> out = {};
};

struct SparseAddmmOptions {
  Scalar beta = 1;
  Scalar alpha = 1;
  SparseTensor* out = nullptr;
};

/// `beta * c + alpha * (a @ b)`, rounded once. `c` broadcasts to the product.
Array addmm(const Array& c, const SparseTensor& a, const Array& b,
            const DenseAddmmOptions& options = {});
Array addmm(const Array& c, const Array& a, const SparseTensor& b,
            const DenseAddmmOptions& options = {});
Array addmm(const Array& c, const SparseTensor& a, const SparseTensor& b,
            const DenseAddmmOptions& options = {});
Array addmm(const SparseTensor& c, const SparseTensor& a, const Array& b,
            const DenseAddmmOptions& options = {});
Array addmm(const SparseTensor& c, const Array& a, const SparseTensor& b,
            const DenseAddmmOptions& options = {});
SparseTensor addmm(const SparseTensor& c, const SparseTensor& a, const SparseTensor& b,
                   const SparseAddmmOptions& options = {});

/// The same for dense matrices, at the pattern of `c` only. It is fastest if `b` is column-major.
SparseTensor sampled_addmm(const SparseTensor& c, const Array& a, const Array& b,
                           const SparseAddmmOptions& options = {});

/// For sparse matrices. The rest of their product, which may be far larger, is never worked out.
SparseTensor sampled_addmm(const SparseTensor& c, const SparseTensor& a, const SparseTensor& b,
                           const SparseAddmmOptions& options = {});

struct MatmulBackwardOptions {
  Reduce reduce = Reduce::sum;
  /// For `max` and `min`, from `matmul_with_arg`. Without it, or in a batch, it is worked out
  /// again.
  std::optional<Array> arg = {};
  bool needs_a = true;
  bool needs_b = true;
  Ties ties = Ties::first;
};

struct MatmulGradients {
  std::optional<SparseTensor> a;  ///< On the very pattern of `a`.
  std::optional<Array> b;
};

/// The gradients of sparse @ dense, given `grad`, that of its result.
MatmulGradients matmul_backward(const Array& grad, const SparseTensor& a, const Array& b,
                                const MatmulBackwardOptions& options = {});

}  // namespace sprat
