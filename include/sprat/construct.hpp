// The ways to make a sparse tensor.
#pragma once

#include <cstdint>
#include <optional>

#include "sprat/array.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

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
inline SparseTensor csc(const Array& indptr, const Array& indices, const Array& values,
                        const CompressedOptions& options = {}) {
  return compressed(Layout::csc, indptr, indices, values, options);
}
inline SparseTensor bsr(const Array& indptr, const Array& indices, const Array& values,
                        const CompressedOptions& options = {}) {
  return compressed(Layout::bsr, indptr, indices, values, options);
}
inline SparseTensor bsc(const Array& indptr, const Array& indices, const Array& values,
                        const CompressedOptions& options = {}) {
  return compressed(Layout::bsc, indptr, indices, values, options);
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
  /// By default a sparse input's own, and CSR for a dense one. With a `blocksize`, it is BSR for
  /// an input that has no blocks.
  std::optional<Layout> layout = {};
  std::optional<Blocksize> blocksize = {};
  /// The trailing dimensions that stay dense. By default a sparse input's own, or none.
  std::optional<int> dense_dim = {};
  std::optional<DType> dtype = {};  ///< Casts the values, before duplicates are added up.
};

/// The entries of `dense` that are not zero.
SparseTensor sparse(const Array& dense, const SparseOptions& options = {});

/// A coalesced copy of `tensor`, in any form.
SparseTensor sparse(const SparseTensor& tensor, const SparseOptions& options = {});

/// The form of a tensor that is made from nothing.
struct FormOptions {
  Layout layout = Layout::csr;
  DType dtype = DType::float32;
  /// By default int32, if that can hold every index that the shape allows.
  std::optional<DType> index_dtype = {};
  std::optional<Blocksize> blocksize = {};
  int dense_dim = 0;
};

/// A tensor without entries.
SparseTensor zeros(const Dims& shape, const FormOptions& options = {});

struct DiagOptions {
  std::int64_t offset = 0;  ///< How far above the main diagonal.
  Layout layout = Layout::csr;
  std::optional<Blocksize> blocksize = {};
};

/// The square matrix with a copy of `values` on a diagonal. Leading dimensions make a batch.
SparseTensor diag(const Array& values, const DiagOptions& options = {});

struct EyeOptions {
  Layout layout = Layout::csr;
  DType dtype = DType::float32;
  std::optional<Blocksize> blocksize = {};
};

SparseTensor eye(std::int64_t size, const EyeOptions& options = {});

struct DTypeOptions {
  std::optional<DType> dtype = {};  ///< By default, the operand's.
};

/// In the form of `tensor`: no entries; its pattern with ones; its pattern with unset values.
/// `ones_like` first coalesces any duplicates.
SparseTensor zeros_like(const SparseTensor& tensor, const DTypeOptions& options = {});
SparseTensor ones_like(const SparseTensor& tensor, const DTypeOptions& options = {});
SparseTensor empty_like(const SparseTensor& tensor, const DTypeOptions& options = {});

/// From row pointers (*batch, rows + 1) to the sorted row of each entry (*batch, nnz), and back.
Array indptr_to_indices(const Array& indptr, const DTypeOptions& options = {});
Array indices_to_indptr(const Array& indices, std::int64_t size, const DTypeOptions& options = {});

/// Unset arrays in the flat form, to fill in place, which then become a tensor without a copy.
///
///   SparseBuilder builder{{2, 3}, 1};
///   ...  // write builder.indptr(), builder.indices() and builder.values()
///   const SparseTensor a = std::move(builder).finish();
class SparseBuilder {
 public:
  SparseBuilder(const Dims& shape, std::int64_t nnz, const FormOptions& options = {});

  const Array& indptr() const noexcept { return indptr_; }  ///< Empty for COO.
  const Array& indices() const noexcept { return indices_; }
  const Array& values() const noexcept { return values_; }

  struct FinishOptions {
    bool canonicalize;  ///< Sorts the indices and adds up duplicates.
  };

  /// Checks the indices. Pointers to them must not be written through again. If this throws, the
  /// builder is as it was.
  SparseTensor finish(const FinishOptions& options = {}) &&;

 private:
  Layout layout_;
  Dims shape_;
  Array indptr_;
  Array indices_;
  Array values_;
};

}  // namespace sprat
