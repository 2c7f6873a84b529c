// Between layouts and dtypes, and to and from dense arrays.
#include <algorithm>

#include "core/call.hpp"
#include "core/element.hpp"
#include "core/index_dtype.hpp"
#include "dense/rows.hpp"
#include "kernels/index/positions.hpp"
#include "kernels/index/scan.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/lines.hpp"
#include "sprat/construct.hpp"

namespace sprat {
namespace {

// The positions along the first dimension at which the contiguous `array` is not all zeros.
Array nonzero_rows(const Array& array) {
  return visit_dtype(array.dtype(), [&]<class T>(std::type_identity<T>) {
    const T* data = array.data<T>();
    const std::int64_t width = volume(array.shape().after(1));
    return kernels::positions_where(array.size(0), [=](std::int64_t i) {
      return width == 1 ? convert<bool>(data[i])
                        : std::any_of(data + i * width, data + (i + 1) * width, convert<bool, T>);
    });
  });
}

// What `options` ask for, given what an input of that shape has.
Geometry target_of(const Call& call, const SparseOptions& options, const Dims& shape, Layout layout,
                   const std::optional<Blocksize>& blocksize, int dense_dim) {
  dense_dim = options.dense_dim.value_or(dense_dim);
  if (dense_dim < 0 || dense_dim > shape.size()) {
    call.fail("dense_dim is ", dense_dim, ", but the input has shape ", shape);
  }
  layout = options.layout.value_or(options.blocksize && !blocksize ? Layout::bsr : layout);
  return Geometry::checked(
      call, layout, shape.first(shape.size() - dense_dim),
      options.blocksize || !is_blocked(layout) ? options.blocksize : blocksize);
}

Geometry target_of(const Call& call, const SparseOptions& options, const SparseTensor& tensor) {
  return target_of(call, options, tensor.shape(), tensor.layout(), tensor.blocksize(),
                   tensor.dense_dim());
}

SparseTensor with_index_dtype(const Call& call, const SparseTensor& tensor, DType dtype) {
  if (dtype == tensor.index_dtype()) return tensor;
  const Pattern& pattern = tensor.pattern();
  const bool compressed = pattern.geometry().compressed();
  expect_index_dtype(
      call, "index_dtype", dtype,
      std::max(kernels::summarize(pattern.indices()).greatest, compressed ? pattern.nnz() : 0));
  return make_tensor(pattern.geometry(), compressed ? pattern.indptr().astype(dtype) : Array{},
                     pattern.indices().astype(dtype), tensor.values(), pattern.order());
}

}  // namespace

SparseTensor SparseTensor::to(Layout layout, std::optional<Blocksize> blocksize) const {
  return converted(*this, target_of(Call{"to"}, {layout, blocksize}, *this));
}

SparseTensor SparseTensor::astype(DType dtype, std::optional<DType> index_dtype) const {
  const auto cast = [dtype](const SparseTensor& tensor) {
    return tensor.with_values(tensor.values().astype(dtype));
  };
  SparseTensor source =
      with_index_dtype(Call{"astype"}, *this, index_dtype.value_or(this->index_dtype()));
  if (dtype == this->dtype()) return source;
  const bool is_linear = kind_of(std::min(dtype, this->dtype())) >= Kind::floating;
  return is_linear ? linearly(source, cast) : cast(without_duplicates(source));
}

SparseTensor SparseTensor::coalesce(Reduce reduce) const {
  Call{"coalesce"}.expect_reducible(reduce, dtype());
  if (layout() != Layout::coo) return *this;
  const Arrangement& sorted = pattern_->arranged(Layout::coo);
  if (!sorted.firsts) return copy();
  return make_tensor(pattern_->geometry(), {}, sorted.indices, sorted.values_from(values_, reduce));
}

SparseTensor SparseTensor::drop_zeros() const {
  const SparseTensor unique = canonical(*this);
  return keep_entries(unique, nonzero_rows(unique.values().contiguous()));
}

Array SparseTensor::to_dense() const {
  Array dense = Array::zeros(shape_, dtype());
  if (dense.numel() == 0) return dense;

  const Entries entries = Entries::of(*this);
  put(dense.reshape(Dims{volume(entries.shape)} + dense_shape_of(*this)),
      linearize(entries.coordinates, entries.count(), entries.shape), entries.values);
  return dense;
}

SparseTensor sparse(const Array& dense, const SparseOptions& options) {
  const Geometry target = target_of(Call{"sparse"}, options, dense.shape(), Layout::csr, {}, 0);
  const std::int64_t candidates = dense.numel() == 0 ? 0 : volume(target.shape);
  const Array rows = dense.astype(options.dtype.value_or(dense.dtype()))
                         .contiguous()
                         .reshape(Dims{candidates} + dense.shape().after(target.ndim()));
  const Array positions = nonzero_rows(rows);
  return assemble(
      {target.shape, delinearize(positions, target.shape), take(rows, positions), DType::int32},
      target);
}

SparseTensor sparse(const SparseTensor& tensor, const SparseOptions& options) {
  const Geometry target = target_of(Call{"sparse"}, options, tensor);
  const SparseTensor cast =
      tensor.with_values(tensor.values().astype(options.dtype.value_or(tensor.dtype())));
  if (target != geometry_of(tensor)) return converted(cast, target);
  return target.compressed() ? cast.copy() : cast.coalesce();
}

}  // namespace sprat
