// Elementwise operations. Each equals the same operation on the dense equivalent, except that an
// entry which is not stored never meets the other operand's NaN or infinity.
//
// Operands broadcast, and may differ in layout and dtype. A sparse result has the layout of the
// first sparse operand. Dtypes promote as in NumPy, where a `Scalar` is like a Python number: it
// changes the dtype only if it is of a higher kind, and an integer that does not fit is a
// `std::overflow_error`.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sprat/array.hpp"
#include "sprat/scatter.hpp"
#include "sprat/sparse.hpp"
#include "sprat/unary.hpp"

namespace sprat {

/// On the stored values, sharing the pattern. Where the result can have a fraction, integers
/// give the narrowest float that holds them. A float32 result is within 4 ULP.
SparseTensor unary(Unary operation, const SparseTensor& a, const SparseOutOptions& options = {});

// `abs(a)`, `sin(a)` and the rest.
#define SPRAT_FUNCTION(name)                                                              \
  inline SparseTensor name(const SparseTensor& a, const SparseOutOptions& options = {}) { \
    return unary(Unary::name, a, options);                                                \
  }
SPRAT_UNARY_OPERATIONS(SPRAT_FUNCTION)
#undef SPRAT_FUNCTION

/// `grad`, with zeros where `a` is at most `threshold`.
SparseTensor threshold_backward(const SparseTensor& grad, const SparseTensor& a, Scalar threshold,
                                const SparseOutOptions& options = {});

struct SparseAddOptions {
  Scalar alpha = 1;  ///< Scales the second operand.
  SparseTensor* out = nullptr;
};

struct DenseAddOptions {
  Scalar alpha = 1;
  std::optional<Array> out = {};
};

/// On the union of the patterns, or dense with a dense operand.
SparseTensor add(const SparseTensor& a, const SparseTensor& b,
                 const SparseAddOptions& options = {});
Array add(const SparseTensor& a, const Array& b, const DenseAddOptions& options = {});
Array add(const Array& a, const SparseTensor& b, const DenseAddOptions& options = {});

SparseTensor sub(const SparseTensor& a, const SparseTensor& b,
                 const SparseAddOptions& options = {});
Array sub(const SparseTensor& a, const Array& b, const DenseAddOptions& options = {});
Array sub(const Array& a, const SparseTensor& b, const DenseAddOptions& options = {});

/// On the intersection of the patterns, or on the one that there is.
SparseTensor mul(const SparseTensor& a, const SparseTensor& b,
                 const SparseOutOptions& options = {});
SparseTensor mul(const SparseTensor& a, const Array& b, const SparseOutOptions& options = {});
SparseTensor mul(const SparseTensor& a, Scalar b, const SparseOutOptions& options = {});
inline SparseTensor mul(const Array& a, const SparseTensor& b,
                        const SparseOutOptions& options = {}) {
  return mul(b, a, options);
}

/// True division of the stored values: integers give float64.
SparseTensor div(const SparseTensor& a, const Array& b, const SparseOutOptions& options = {});
SparseTensor div(const SparseTensor& a, Scalar b, const SparseOutOptions& options = {});
/// The exponent is positive, so that zeros stay zeros.
SparseTensor pow(const SparseTensor& a, Scalar exponent, const SparseOutOptions& options = {});

/// The zeros count, and NaN propagates. The result is dense with a dense operand.
SparseTensor maximum(const SparseTensor& a, const SparseTensor& b,
                     const SparseOutOptions& options = {});
Array maximum(const SparseTensor& a, const Array& b, const OutOptions& options = {});
Array maximum(const SparseTensor& a, Scalar b, const OutOptions& options = {});
inline Array maximum(const Array& a, const SparseTensor& b, const OutOptions& options = {}) {
  return maximum(b, a, options);
}

SparseTensor minimum(const SparseTensor& a, const SparseTensor& b,
                     const SparseOutOptions& options = {});
Array minimum(const SparseTensor& a, const Array& b, const OutOptions& options = {});
Array minimum(const SparseTensor& a, Scalar b, const OutOptions& options = {});
inline Array minimum(const Array& a, const SparseTensor& b, const OutOptions& options = {}) {
  return minimum(b, a, options);
}

enum class Comparison : std::uint8_t { eq, ne, lt, le, gt, ge };

std::string_view name_of(Comparison comparison) noexcept;

/// Bools, stored only where they are true. A comparison that is true where nothing is stored, as
/// `a == 0` is, is an error. With a dense operand, the result is dense.
SparseTensor compare(Comparison how, const SparseTensor& a, const SparseTensor& b,
                     const SparseOutOptions& options = {});
SparseTensor compare(Comparison how, const SparseTensor& a, Scalar b,
                     const SparseOutOptions& options = {});
Array compare(Comparison how, const SparseTensor& a, const Array& b,
              const OutOptions& options = {});

/// `x`, which broadcasts, on the very pattern of `mask`. Each duplicate gets the full value.
SparseTensor sparse_mask(const Array& x, const SparseTensor& mask,
                         const SparseOutOptions& options = {});
SparseTensor sparse_mask(const SparseTensor& x, const SparseTensor& mask,
                         const SparseOutOptions& options = {});

struct MaskProjectionOptions {
  /// Multiplies each value by the number of `mask`'s entries at its position.
  bool accumulate_matches = false;
  SparseTensor* out = nullptr;
};

/// `a` on its own pattern, with zeros wherever `mask` stores nothing.
SparseTensor mask_projection(const SparseTensor& a, const SparseTensor& mask,
                             const MaskProjectionOptions& options = {});

inline SparseTensor operator-(const SparseTensor& a) { return neg(a); }
inline SparseTensor operator+(const SparseTensor& a, const SparseTensor& b) { return add(a, b); }
inline SparseTensor operator-(const SparseTensor& a, const SparseTensor& b) { return sub(a, b); }
inline SparseTensor operator*(const SparseTensor& a, const SparseTensor& b) { return mul(a, b); }
inline SparseTensor operator*(const SparseTensor& a, Scalar b) { return mul(a, b); }
inline SparseTensor operator*(Scalar a, const SparseTensor& b) { return mul(b, a); }
inline SparseTensor operator/(const SparseTensor& a, Scalar b) { return div(a, b); }

}  // namespace sprat
