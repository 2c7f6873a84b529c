// Sparse tensors, and the ways to make them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "sprat/array.hpp"

namespace sprat {

enum class Layout : std::uint8_t { csr, csc, bsr, bsc, coo };

std::string_view name_of(Layout layout) noexcept;
Layout parse_layout(std::string_view name);

/// The rows and columns of one block.
using Blocksize = std::array<std::int64_t, 2>;

class Pattern;

/// A pattern, which is immutable and shared, and the values stored at it, which may be written.
///
/// A compressed tensor has shape (*batch, rows, cols, *dense), and a COO tensor (*sparse, *dense).
/// Copying a `SparseTensor` shares both parts.
class SparseTensor {
 public:
  const Dims& shape() const noexcept { return shape_; }
  std::int64_t size(int dim) const;
  int ndim() const noexcept { return shape_.size(); }
  int batch_dim() const noexcept;
  int sparse_dim() const noexcept;
  int dense_dim() const noexcept;
  /// The stored entries, or blocks, over the whole batch.
  std::int64_t nnz() const noexcept;
  std::int64_t nbytes() const noexcept;
  DType dtype() const noexcept { return values_.dtype(); }
  DType index_dtype() const noexcept;
  Layout layout() const noexcept;
  /// Nothing, unless the layout is BSR or BSC.
  std::optional<Blocksize> blocksize() const noexcept;
  /// Whether the indices are sorted and unique, which only a COO tensor's may not be.
  bool is_coalesced() const;

  /// Read-only offsets into `indices()`, flat over the batch. A COO tensor has none, and throws.
  const Array& indptr() const;
  /// Read-only, of shape (nnz), or (sparse_dim, nnz) for COO.
  const Array& indices() const noexcept;
  /// Of shape (nnz, *block, *dense).
  const Array& values() const noexcept { return values_; }
  /// The same pattern with other values, which are shared.
  SparseTensor with_values(const Array& values) const;

  /// To CSR, CSC or COO, adding up duplicates. The tensor's own layout gives the tensor itself.
  SparseTensor to(Layout layout) const;
  /// A cast to or from integers or bool is not linear, so it coalesces a COO tensor first.
  SparseTensor astype(DType dtype) const;
  /// Sorts a COO tensor's entries and adds up its duplicates.
  SparseTensor coalesce() const;
  Array to_dense() const;
  /// A matrix's transpose, which shares the values: CSR becomes CSC.
  SparseTensor T() const;  // NOLINT(readability-identifier-naming): the name that NumPy gives it
  /// Checks the indices, as the constructors do unless told not to.
  void validate() const;

  /// For sprat's own use.
  SparseTensor(std::shared_ptr<const Pattern> pattern, Array values);
  const Pattern& pattern() const noexcept { return *pattern_; }

 private:
  std::shared_ptr<const Pattern> pattern_;
  Array values_;
  Dims shape_;
};

struct CompressedOptions {
  std::optional<Dims> shape = {};   ///< By default, the smallest that fits.
  std::optional<DType> dtype = {};  ///< Casts the values.
  bool check = true;                ///< If false, the indices are valid on the caller's word.
  bool borrow = false;              ///< Shares the indices, which the caller must not change.
  bool canonicalize = false;        ///< Sorts each row and adds up its duplicates.
};

/// Takes `indptr` (*batch, n + 1), `indices` (*batch, nnz) and `values` (*batch, nnz, *block,
/// *dense), or, with a shape, the flat form in which a tensor is stored. The values are shared.
SparseTensor compressed(Layout layout, const Array& indptr, const Array& indices,
                        const Array& values, const CompressedOptions& options = {});

inline SparseTensor csr(const Array& indptr, const Array& indices, const Array& values,
                        const CompressedOptions& options = {}) {
  return compressed(Layout::csr, indptr, indices, values, options);
}

struct CooOptions {
  std::optional<Dims> shape = {};
  std::optional<DType> dtype = {};
  bool check = true;
};

/// Takes `indices` (sparse_dim, nnz) and `values` (nnz, *dense), which are shared. The order is
/// kept, and so are duplicates, which mean their sum.
SparseTensor coo(const Array& indices, const Array& values, const CooOptions& options = {});

struct SparseOptions {
  Layout layout = Layout::csr;
  int dense_dim = 0;  ///< The trailing dimensions that stay dense.
  std::optional<DType> dtype = {};
};

/// The entries of `dense` that are not zero, as CSR, CSC or COO.
SparseTensor sparse(const Array& dense, const SparseOptions& options = {});

struct SparseOutOptions {
  /// Of the result's shape and layout. It is written in place if it shares the result's pattern,
  /// and otherwise gets a new pattern and new values.
  SparseTensor* out = nullptr;
};

/// The slices of `a` along `dim` that the 1-d `index` names, as a copy in the same layout.
/// Along a sparse dimension, BSR and BSC give CSR and CSC, and COO is coalesced.
SparseTensor index_select(const SparseTensor& a, int dim, const Array& index,
                          const SparseOutOptions& options = {});

}  // namespace sprat
