// Indices in other forms than the stored one: PyTorch's shapes, and row numbers for row pointers.
#include <algorithm>

#include "core/call.hpp"
#include "core/index_dtype.hpp"
#include "dense/index.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/index/tabulate.hpp"
#include "sparse/format/invariants.hpp"
#include "sparse/format/pattern.hpp"
#include "sprat/construct.hpp"

namespace sprat {
namespace {

using kernels::Indices;

// The nnz that every member of the batch has, of a tensor that compresses that axis.
std::int64_t common_nnz(const Call& call, const SparseTensor& tensor, int axis) {
  const Geometry& geometry = geometry_of(tensor);
  if (!geometry.compressed() || geometry.axis() != axis) {
    call.fail("needs the layout ", axis == 0 ? "csr or bsr" : "csc or bsc", ", not ",
              geometry.layout);
  }
  if (tensor.nnz() == 0) return 0;
  const auto nnz_of = [offsets = Indices{tensor.indptr()}, lines = geometry.lines()](
                          std::int64_t m) { return offsets[(m + 1) * lines] - offsets[m * lines]; };
  const Dims batch = geometry.batch();
  if (const auto odd =
          parallel_find(volume(batch), [&](std::int64_t m) { return nnz_of(m) != nnz_of(0); })) {
    call.fail("every member of the batch must have the same nnz, but ", unravel(0, batch), " has ",
              nnz_of(0), " and ", unravel(*odd, batch), " has ", nnz_of(*odd),
              "; indptr and indices hold any batch, and so does the coo layout");
  }
  return nnz_of(0);
}

Array batched_indptr(const Call& call, const SparseTensor& tensor, int axis) {
  const std::int64_t nnz = common_nnz(call, tensor, axis);
  const Geometry& geometry = geometry_of(tensor);
  if (geometry.batch_dim() == 0) return tensor.indptr();
  const std::int64_t length = geometry.lines() + 1;
  const Array indptr = Array::empty(geometry.batch() + Dims{length}, tensor.index_dtype());
  kernels::tabulate_into(indptr, [=, offsets = Indices{tensor.indptr()}](std::int64_t i) {
    return offsets[i - i / length] - i / length * nnz;
  });
  return indptr.read_only();
}

Array batched_indices(const Call& call, const SparseTensor& tensor, int axis) {
  const std::int64_t nnz = common_nnz(call, tensor, axis);
  return tensor.indices().reshape(geometry_of(tensor).batch() + Dims{nnz});
}

// Calls `convert` on each member of a batch of 1-d arrays, and on that member of the result.
template <class Convert>
Array for_each_member(const Array& from, std::int64_t length, DType dtype, const Convert& convert) {
  const int last = from.ndim() - 1;
  Array to = Array::empty(from.shape().with(last, length), dtype);
  if (to.numel() == 0) return to;
  const std::int64_t members = to.numel() / length;
  const Array sources = from.reshape({members, from.size(last)});
  const Array targets = to.reshape({members, length});
  for (std::int64_t m = 0; m < members; ++m) convert(sources.select(0, m), targets.select(0, m));
  return to;
}

}  // namespace

Array SparseTensor::crow_indices() const { return batched_indptr(Call{"crow_indices"}, *this, 0); }
Array SparseTensor::col_indices() const { return batched_indices(Call{"col_indices"}, *this, 0); }
Array SparseTensor::ccol_indices() const { return batched_indptr(Call{"ccol_indices"}, *this, 1); }
Array SparseTensor::row_indices() const { return batched_indices(Call{"row_indices"}, *this, 1); }

Array indptr_to_indices(const Array& indptr, const DTypeOptions& options) {
  const Call call{"indptr_to_indices"};
  if (indptr.ndim() == 0 || indptr.shape().back() == 0) {
    call.fail("indptr must have at least one entry, but has shape ", indptr.shape());
  }
  const Array offsets = as_indices(call, "indptr", indptr);
  const std::int64_t rows = offsets.shape().back() - 1;
  const std::int64_t nnz = offsets.numel() == 0 ? 0 : Indices{offsets}[rows];
  check_indptr(call, offsets, nnz);
  const DType dtype = options.dtype.value_or(std::max(offsets.dtype(), index_dtype_for(rows)));
  expect_index_dtype(call, "dtype", dtype, rows);
  return for_each_member(offsets, nnz, dtype, kernels::offsets_to_keys);
}

Array indices_to_indptr(const Array& indices, std::int64_t size, const DTypeOptions& options) {
  const Call call{"indices_to_indptr"};
  if (indices.ndim() == 0) call.fail("indices must have at least one dimension");
  if (size < 0) call.fail("size must not be negative, but is ", size);
  const Array keys = as_indices(call, "indices", indices);
  if (const auto i = first_outside(keys, size)) {
    call.fail<std::out_of_range>(describe("indices", keys, *i), " is out of range for size ", size);
  }
  expect_rising(call, "indices", keys);
  const std::int64_t nnz = keys.shape().back();
  const DType dtype = options.dtype.value_or(std::max(keys.dtype(), index_dtype_for(nnz)));
  expect_index_dtype(call, "dtype", dtype, nnz);
  return for_each_member(keys, saturating_sum(size, 1), dtype, kernels::keys_to_offsets);
}

}  // namespace sprat
