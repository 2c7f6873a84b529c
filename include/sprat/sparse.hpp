// The sparse tensor. construct.hpp has the ways to make one.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "sprat/array.hpp"
#include "sprat/reduce.hpp"

namespace sprat {

enum class Layout : std::uint8_t { csr, csc, bsr, bsc, coo };

std::string_view name_of(Layout layout) noexcept;
Layout parse_layout(std::string_view name);

/// The rows and columns of one block.
using Blocksize = std::array<std::int64_t, 2>;

/// Whether a result has values of its own, or is a view of its operand's.
enum class Copy : std::uint8_t {
  by_rule,  ///< As the operation says. The rule depends on shapes and never on data.
  always,
  never,  ///< Throws where there is no view.
};

class Pattern;

/// A pattern, which is immutable and shared, and the values stored at it, which may be written.
///
/// A compressed tensor has shape (*batch, rows, cols, *dense), and a COO tensor (*sparse, *dense).
/// Its *matrix* is its last two sparse dimensions. Copying a `SparseTensor` shares both parts.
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
  /// Whether both have the very same pattern, and not just equal ones.
  bool shares_pattern(const SparseTensor& other) const noexcept;

  // The read-only indices in PyTorch's shapes, which need the same nnz in each member of a batch.
  Array crow_indices() const;
  Array col_indices() const;
  Array ccol_indices() const;
  Array row_indices() const;

  /// To any layout, adding up duplicates. `blocksize` is by default the tensor's own, and a block
  /// is stored if any of its elements is. A conversion that changes nothing gives the tensor
  /// itself.
  SparseTensor to(Layout layout, std::optional<Blocksize> blocksize = {}) const;
  /// A cast to or from integers or bool is not linear, so it coalesces a COO tensor first.
  SparseTensor astype(DType dtype, std::optional<DType> index_dtype = {}) const;
  /// A copy of a COO tensor, sorted, with its duplicates reduced. Any other gives itself.
  SparseTensor coalesce(Reduce reduce = Reduce::sum) const;
  /// A coalesced copy without the entries, or blocks, that hold only zeros.
  SparseTensor drop_zeros() const;
  Array to_dense() const;
  /// Checks the indices, as the constructors do unless told not to.
  void validate() const;

  /// The same pattern, with a copy of the values.
  SparseTensor copy() const;

  // A change of pattern gives this tensor new values too, and leaves earlier views as they were.
  // `fill_` and `normal_` write the stored values, once any duplicates are coalesced.

  /// Takes the pattern of `other`, which has this layout, shape and blocks, and casts its values.
  SparseTensor& copy_(const SparseTensor& other);
  /// Grows each dimension, or drops its end.
  SparseTensor& resize_(const Dims& shape);
  SparseTensor& fill_(Scalar value);
  SparseTensor& normal_(double mean, double std, std::uint64_t seed);
  /// Drops every entry.
  SparseTensor& zero_();

  /// With the matrix transposed, sharing the values: CSR becomes CSC.
  SparseTensor T() const;  // NOLINT(readability-identifier-naming): the name that NumPy gives it
  /// Shares the values for two sparse or two dense dimensions, and otherwise copies them. Swapping
  /// a batch and a sparse dimension undoes blocks, and a dense one with any other gives COO.
  SparseTensor transpose(int dim0, int dim1) const;
  /// One position along `dim`, which goes. Along a sparse dimension the result is coalesced COO.
  /// By rule it is a view along a dense dimension, and along a batch or an unblocked compressed one
  /// if all those stored before it have size 1.
  SparseTensor select(int dim, std::int64_t position, Copy copy = Copy::by_rule) const;
  /// The matrix's diagonal, or the one `offset` above it, of shape (*batch, length, *dense).
  Array diagonal(std::int64_t offset = 0) const;
  /// The int64 count of stored elements in each cell of a grid laid over the matrix, which has at
  /// most `rows` x `columns` cells. The members of a batch are laid over one another.
  Array spy(std::int64_t rows, std::int64_t columns) const;

  /// For sprat's own use.
  SparseTensor(std::shared_ptr<const Pattern> pattern, Array values);
  const Pattern& pattern() const noexcept { return *pattern_; }

 private:
  std::shared_ptr<const Pattern> pattern_;
  Array values_;
  Dims shape_;
};

struct SparseOutOptions {
  /// Of the result's shape and layout. It is written in place if it shares the result's pattern,
  /// and otherwise gets a new pattern and new values.
  SparseTensor* out = nullptr;
};

}  // namespace sprat
