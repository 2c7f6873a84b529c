// A sparse tensor's facts, and the tensors that share its pattern.
#include <utility>

#include "core/call.hpp"
#include "sparse/format/invariants.hpp"
#include "sparse/format/pattern.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

SparseTensor::SparseTensor(std::shared_ptr<const Pattern> pattern, Array values)
    : pattern_(std::move(pattern)),
      values_(std::move(values)),
      shape_(pattern_->geometry().shape +
             values_.shape().after(1 + pattern_->geometry().block_shape().size())) {}

std::int64_t SparseTensor::size(int dim) const {
  return shape_[Call{"size"}.dimension(dim, ndim())];
}

int SparseTensor::batch_dim() const noexcept {
  return layout() == Layout::coo ? 0 : pattern_->geometry().batch_dim();
}

int SparseTensor::sparse_dim() const noexcept {
  return pattern_->geometry().shape.size() - batch_dim();
}

int SparseTensor::dense_dim() const noexcept { return ndim() - pattern_->geometry().shape.size(); }

std::int64_t SparseTensor::nnz() const noexcept { return pattern_->nnz(); }

std::int64_t SparseTensor::nbytes() const noexcept {
  return pattern_->indptr().nbytes() + indices().nbytes() + values_.nbytes();
}

DType SparseTensor::index_dtype() const noexcept { return indices().dtype(); }

Layout SparseTensor::layout() const noexcept { return pattern_->geometry().layout; }

std::optional<Blocksize> SparseTensor::blocksize() const noexcept {
  return is_blocked(layout()) ? std::optional{pattern_->geometry().block} : std::nullopt;
}

bool SparseTensor::is_coalesced() const {
  return layout() != Layout::coo || !pattern_->arranged(Layout::coo).firsts;
}

const Array& SparseTensor::indptr() const {
  if (layout() == Layout::coo) Call{"indptr"}.fail("a coo tensor has none");
  return pattern_->indptr();
}

const Array& SparseTensor::indices() const noexcept { return pattern_->indices(); }

SparseTensor SparseTensor::with_values(const Array& values) const {
  const Dims leading = Dims{nnz()} + pattern_->geometry().block_shape();
  if (values.ndim() < leading.size() || values.shape().first(leading.size()) != leading) {
    Call{"with_values"}.fail("values has shape ", values.shape(), ", but must start with ",
                             leading);
  }
  return {pattern_, values};
}

bool SparseTensor::shares_pattern(const SparseTensor& other) const noexcept {
  return pattern_->is(*other.pattern_);
}

SparseTensor SparseTensor::copy() const { return {pattern_, values_.copy()}; }

void SparseTensor::validate() const {
  const Call call{"validate"};
  if (layout() != Layout::coo) check_indptr(call, indptr(), nnz());
  check_indices(call, *pattern_);
}

}  // namespace sprat
