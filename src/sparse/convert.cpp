// Between layouts, and to and from dense arrays.
#include <algorithm>

#include "core/call.hpp"
#include "core/element.hpp"
#include "dense/rows.hpp"
#include "kernels/positions.hpp"
#include "sparse/pattern.hpp"

namespace sprat {
namespace {

void expect_target(const Call& call, Layout layout, int sparse_ndim) {
  if (is_blocked(layout)) call.fail("can convert to csr, csc or coo, but not to ", layout);
  if (layout != Layout::coo && sparse_ndim < 2) {
    call.fail(layout, " needs two sparse dimensions, but there are ", sparse_ndim);
  }
}

SparseTensor rearranged(const SparseTensor& tensor, Layout layout) {
  const Arrangement& arrangement = tensor.pattern().arranged(layout);
  return make_tensor({layout, tensor.pattern().geometry().shape}, arrangement.indptr,
                     arrangement.indices, arrangement.values_from(element_values(tensor)));
}

// The rows of a contiguous matrix that hold anything but zeros.
Array nonzero_rows(const Array& matrix) {
  return visit_dtype(matrix.dtype(), [&]<class T>(std::type_identity<T>) {
    return kernels::positions_where(
        matrix.size(0), [data = matrix.data<T>(), width = matrix.size(1)](std::int64_t i) {
          return std::any_of(data + i * width, data + (i + 1) * width, convert<bool, T>);
        });
  });
}

// The COO indices of row-major `positions` in `shape`.
Array delinearize(kernels::Indices positions, const Dims& shape) {
  const std::int64_t count = positions.size();
  const std::int64_t largest = shape.empty() ? 0 : *std::ranges::max_element(shape);
  Array indices = Array::empty({shape.size(), count}, index_dtype_for(largest));
  kernels::visit_index_dtype(indices.dtype(), [&]<class I>(std::type_identity<I>) {
    I* index = indices.mutable_data<I>();
    parallel_ranges(count, kLightGrain / 8, [&](Range range) {
      for (std::int64_t p = range.begin; p < range.end; ++p) {
        const Dims at = unravel(positions[p], shape);
        for (int d = 0; d < at.size(); ++d) index[d * count + p] = static_cast<I>(at[d]);
      }
    });
  });
  return indices;
}

}  // namespace

SparseTensor SparseTensor::to(Layout layout) const {
  if (layout == this->layout()) return *this;
  expect_target(Call{"to"}, layout, pattern_->geometry().shape.size());
  return rearranged(*this, layout);
}

SparseTensor SparseTensor::coalesce() const {
  return layout() == Layout::coo ? rearranged(*this, Layout::coo) : *this;
}

Array SparseTensor::to_dense() const {
  Array dense = Array::zeros(shape_, dtype());
  if (dense.numel() == 0) return dense;

  const SparseTensor unique = coalesce();
  const Pattern& pattern = unique.pattern();
  const Dims& sparse_shape = pattern.geometry().shape;
  put(dense.reshape(Dims{volume(sparse_shape)} + shape_.after(sparse_shape.size())),
      linearize(pattern.coordinates(), pattern.elements(), sparse_shape), element_values(unique));
  return dense;
}

SparseTensor sparse(const Array& dense, const SparseOptions& options) {
  const Call call{"sparse"};
  if (options.dense_dim < 0 || options.dense_dim > dense.ndim()) {
    call.fail("dense_dim is ", options.dense_dim, ", but the input has shape ", dense.shape());
  }
  const int sparse_ndim = dense.ndim() - options.dense_dim;
  expect_target(call, options.layout, sparse_ndim);

  const Dims sparse_shape = dense.shape().first(sparse_ndim);
  const Dims dense_shape = dense.shape().after(sparse_ndim);
  const std::int64_t candidates = dense.numel() == 0 ? 0 : volume(sparse_shape);
  const Array matrix = dense.astype(options.dtype.value_or(dense.dtype()))
                           .contiguous()
                           .reshape({candidates, volume(dense_shape)});
  const Array positions = nonzero_rows(matrix);
  return make_tensor({Layout::coo, sparse_shape}, {}, delinearize(positions, sparse_shape),
                     take(matrix, positions).reshape(positions.shape() + dense_shape))
      .to(options.layout);
}

}  // namespace sprat
