#include "dense/dim_index.hpp"

#include "dense/cast.hpp"

namespace sprat {
namespace {

// An index without elements does nothing, whatever its shape.
Dims checked_shape(const Call& call, const Array& index, const Array& x, int dim) {
  if (index.numel() == 0) return x.shape().with(dim, 0);
  bool fits = index.ndim() == x.ndim();
  for (int d = 0; fits && d < x.ndim(); ++d) fits = d == dim || index.shape()[d] <= x.shape()[d];
  if (!fits) {
    call.fail("index has shape ", index.shape(),
              ", but must have the rank of x, and be no larger than its shape ", x.shape(),
              " outside dimension ", dim);
  }
  return index.shape();
}

}  // namespace

DimIndex::DimIndex(const Call& call, const Array& index, const Array& x, int dim)
    : call_(call),
      x_shape_(x.shape()),
      dim_(dim),
      shape_(checked_shape(call, index, x, dim)),
      distinct_(as_indices(call, "index", without_repeats(index.reshape(shape_), dim))),
      names_rows_(index.numel() > 0 && distinct_.numel() == shape_[dim] &&
                  shape_.without(dim) == x.shape().without(dim)) {}

kernels::StridedIndex DimIndex::strided() const {
  return {distinct_, shape_, distinct_.expand(shape_).strides()};
}

}  // namespace sprat
