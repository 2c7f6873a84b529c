// The constructor of the COO layout.
#include "core/call.hpp"
#include "dense/index.hpp"
#include "sparse/format/invariants.hpp"
#include "sparse/format/pattern.hpp"
#include "sprat/construct.hpp"

namespace sprat {
namespace {

Dims smallest_shape(const Array& indices) {
  Dims shape;
  for (std::int64_t d = 0; d < indices.size(0); ++d) {
    shape.push_back(kernels::summarize(indices.select(0, d)).least_size());
  }
  return shape;
}

}  // namespace

SparseTensor coo(const Array& indices, const Array& values, const CooOptions& options) {
  // Far above any real use, and it catches indices given as (nnz, sparse_dim).
  constexpr std::int64_t kMostDimensions = 64;
  const Call call{"coo"};
  if (indices.ndim() != 2 || indices.size(0) > kMostDimensions) {
    call.fail("indices must have shape (sparse_dim, nnz), with at most ", kMostDimensions,
              " sparse dimensions, but has shape ", indices.shape());
  }
  if (values.ndim() == 0 || values.size(0) != indices.size(1)) {
    call.fail("values must have shape (nnz, *dense), but has shape ", values.shape(),
              " beside indices of shape ", indices.shape());
  }
  const Array owned = indices.copy(index_dtype_of(call, "indices", indices));
  const auto sparse_dim = static_cast<int>(indices.size(0));
  const Dims dense = values.shape().after(1);
  const Dims shape = options.shape ? *options.shape : smallest_shape(owned) + dense;
  call.expect_shape(shape);
  if (shape.size() != sparse_dim + dense.size() || shape.after(sparse_dim) != dense) {
    call.fail("shape ", shape, " is not ", sparse_dim, " sparse sizes and then the dense shape ",
              dense);
  }

  SparseTensor tensor =
      make_tensor({Layout::coo, shape.first(sparse_dim)}, {}, owned,
                  values.astype(options.dtype.value_or(values.dtype())), Order::any);
  if (options.check) check_indices(call, tensor.pattern());
  return tensor;
}

}  // namespace sprat
