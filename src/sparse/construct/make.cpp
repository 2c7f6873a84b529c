// Tensors made from a shape, a diagonal, or the form of another.
#include <algorithm>
#include <utility>

#include "core/call.hpp"
#include "core/index_dtype.hpp"
#include "sparse/construct/make.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/invariants.hpp"
#include "sprat/construct.hpp"

namespace sprat {
namespace {

struct Form {
  Geometry geometry;
  Dims dense;
  DType index_dtype;
};

Form checked_form(const Call& call, const Dims& shape, std::int64_t nnz,
                  const FormOptions& options) {
  call.expect_shape(shape);
  if (nnz < 0) call.fail("nnz must not be negative, but is ", nnz);
  const int ndim = shape.size() - options.dense_dim;
  if (options.dense_dim < 0 || ndim < 0) {
    call.fail("dense_dim is ", options.dense_dim, ", but the shape is ", shape);
  }
  const Geometry geometry =
      Geometry::checked(call, options.layout, shape.first(ndim), options.blocksize);
  std::int64_t largest = geometry.compressed() ? std::max(geometry.extent() - 1, nnz) : 0;
  for (int d = 0; !geometry.compressed() && d < ndim; ++d)
    largest = std::max(largest, shape[d] - 1);
  const DType index_dtype = options.index_dtype.value_or(index_dtype_for(largest));
  expect_index_dtype(call, "index_dtype", index_dtype, geometry.compressed() ? nnz : 0);
  return {geometry, shape.after(ndim), index_dtype};
}

Dims indices_shape(const Geometry& geometry, std::int64_t nnz) {
  return geometry.compressed() ? Dims{nnz} : Dims{geometry.ndim(), nnz};
}

Dims indptr_shape(const Geometry& geometry) { return {saturating_sum(geometry.total_lines(), 1)}; }

SparseTensor on_diagonal(const Call& call, const Array& values, const DiagOptions& options) {
  if (values.ndim() == 0) call.fail("the values must have at least one dimension");
  const int last = values.ndim() - 1;
  const std::int64_t distance = std::abs(std::max(options.offset, -kTooLarge));
  const std::int64_t size = saturating_sum(values.size(last), distance);
  if (size == kTooLarge) call.fail("offset ", options.offset, " is too large");
  const Geometry geometry = Geometry::checked(
      call, options.layout, values.shape().first(last) + Dims{size, size}, options.blocksize);

  const Coordinates places = delinearize(arange(values.numel()), values.shape());
  const Coordinates matrix{shifted(places[last], options.offset < 0 ? distance : 0, size),
                           shifted(places[last], options.offset > 0 ? distance : 0, size)};
  return assemble(
      {geometry.shape, places.first(last) + matrix, values.reshape({values.numel()}), DType::int32},
      geometry);
}

// An index array that someone else still holds could be written after it is checked.
Array unshared(const Array& index) { return index.owner().use_count() > 1 ? index.copy() : index; }

}  // namespace

SparseTensor without_entries(const Geometry& geometry, const Dims& dense, DType dtype,
                             DType index_dtype) {
  return make_tensor(
      geometry, geometry.compressed() ? Array::zeros(indptr_shape(geometry), index_dtype) : Array{},
      Array::empty(indices_shape(geometry, 0), index_dtype),
      Array::empty(Dims{0} + geometry.block_shape() + dense, dtype));
}

SparseTensor zeros(const Dims& shape, const FormOptions& options) {
  const Form form = checked_form(Call{"zeros"}, shape, 0, options);
  return without_entries(form.geometry, form.dense, options.dtype, form.index_dtype);
}

SparseTensor diag(const Array& values, const DiagOptions& options) {
  return on_diagonal(Call{"diag"}, values, options);
}

SparseTensor eye(std::int64_t size, const EyeOptions& options) {
  const Call call{"eye"};
  call.expect_shape({size, size});
  return on_diagonal(call, Array::full({size}, 1, options.dtype),
                     {.layout = options.layout, .blocksize = options.blocksize});
}

SparseTensor zeros_like(const SparseTensor& tensor, const DTypeOptions& options) {
  return without_entries(geometry_of(tensor), dense_shape_of(tensor),
                         options.dtype.value_or(tensor.dtype()), tensor.index_dtype());
}

SparseTensor ones_like(const SparseTensor& tensor, const DTypeOptions& options) {
  return empty_like(without_duplicates(tensor), options).fill_(1);
}

SparseTensor empty_like(const SparseTensor& tensor, const DTypeOptions& options) {
  return tensor.with_values(
      Array::empty(tensor.values().shape(), options.dtype.value_or(tensor.dtype())));
}

SparseBuilder::SparseBuilder(const Dims& shape, std::int64_t nnz, const FormOptions& options)
    : layout_(options.layout), shape_(shape) {
  const Form form = checked_form(Call{"SparseBuilder"}, shape, nnz, options);
  const Geometry& geometry = form.geometry;
  if (geometry.compressed()) indptr_ = Array::empty(indptr_shape(geometry), form.index_dtype);
  indices_ = Array::empty(indices_shape(geometry, nnz), form.index_dtype);
  values_ = Array::empty(Dims{nnz} + geometry.block_shape() + form.dense, options.dtype);
}

SparseTensor SparseBuilder::finish(const FinishOptions& options) && {
  const auto checked = [&] {
    if (layout_ != Layout::coo) {
      return compressed(layout_, unshared(indptr_), unshared(indices_), values_,
                        {.shape = shape_, .borrow = true, .canonicalize = options.canonicalize});
    }
    const Geometry geometry{layout_, shape_.first(shape_.size() - (values_.ndim() - 1))};
    const SparseTensor listed = make_tensor(geometry, {}, unshared(indices_), values_, Order::any);
    check_indices(Call{"coo"}, listed.pattern());
    return options.canonicalize ? canonical(listed) : listed;
  };
  SparseTensor tensor = checked();
  indptr_ = indices_ = values_ = Array{};
  return tensor;
}

}  // namespace sprat
