// The parts of `Array` that touch no element. Those that do are in dense/copy.cpp.
#include "sprat/array.hpp"

#include <utility>

#include "core/call.hpp"
#include "core/memory.hpp"
#include "core/shape.hpp"

namespace sprat {

Array Array::empty(Dims shape, DType dtype) {
  Call{"empty"}.expect_shape(shape);
  std::shared_ptr<void> memory = allocate(saturating_product(volume(shape), size_of(dtype)));
  Array array;
  array.data_ = memory.get();
  array.owner_ = std::move(memory);
  array.strides_ = contiguous_strides(shape);
  array.shape_ = std::move(shape);
  array.dtype_ = dtype;
  return array;
}

Array Array::view(const void* data, DType dtype, Dims shape, Dims strides, bool writable,
                  std::shared_ptr<const void> owner) {
  const Call call{"view"};
  call.expect_shape(shape);
  if (strides.size() != shape.size()) call.fail("strides ", strides, " do not fit shape ", shape);
  if (volume(shape) == kTooLarge) call.fail("shape ", shape, " has too many elements");
  if (data == nullptr && volume(shape) > 0) call.fail("data is null");
  const std::int64_t alignment = size_of(dtype) / (kind_of(dtype) == Kind::complex ? 2 : 1);
  if (reinterpret_cast<std::intptr_t>(data) % alignment != 0 && volume(shape) > 0) {
    call.fail("data is not aligned for ", dtype);
  }
  Array array;
  array.owner_ = std::move(owner);
  array.data_ = data;
  array.shape_ = std::move(shape);
  array.strides_ = std::move(strides);
  array.dtype_ = dtype;
  array.writable_ = writable;
  return array;
}

std::int64_t Array::size(int dim) const { return shape_[Call{"size"}.dimension(dim, ndim())]; }

std::int64_t Array::numel() const noexcept { return volume(shape_); }

bool Array::is_contiguous() const noexcept {
  if (numel() == 0) return true;
  std::int64_t expected = 1;
  for (int d = ndim() - 1; d >= 0; --d) {
    if (shape_[d] != 1 && strides_[d] != expected) return false;
    expected *= shape_[d];
  }
  return true;
}

void* Array::mutable_data() const {
  if (!writable_) Call{"mutable_data"}.fail("the array is read-only");
  return const_cast<void*>(data_);
}

Array Array::read_only() const {
  Array array = *this;
  array.writable_ = false;
  return array;
}

Array Array::select(int dim, std::int64_t position) const {
  const Call call{"select"};
  dim = call.dimension(dim, ndim());
  position = call.position(position, shape_, dim);
  return restrided(shape_.without(dim), strides_.without(dim), position * strides_[dim]);
}

Array Array::narrow(int dim, std::int64_t start, std::int64_t length, std::int64_t step) const {
  const Call call{"narrow"};
  dim = call.dimension(dim, ndim());
  if (step == 0) call.fail("step must not be 0");
  if (length <= 1) step = 1;
  const std::int64_t size = shape_[dim];
  const bool starts_inside = start >= 0 && length >= 0 && start <= size - (length == 0 ? 0 : 1);
  if (!starts_inside || length - 1 > (step > 0 ? size - 1 - start : -start) / step) {
    call.fail<std::out_of_range>(length, " positions from ", start,
                                 " are out of range for dimension ", dim, " of size ", size);
  }
  return restrided(shape_.with(dim, length), strides_.with(dim, strides_[dim] * step),
                   start * strides_[dim]);
}

Array Array::transpose(int dim0, int dim1) const {
  const Call call{"transpose"};
  dim0 = call.dimension(dim0, ndim());
  dim1 = call.dimension(dim1, ndim());
  Array array = *this;
  std::swap(array.shape_[dim0], array.shape_[dim1]);
  std::swap(array.strides_[dim0], array.strides_[dim1]);
  return array;
}

Array Array::expand(const Dims& shape) const {
  const Call call{"expand"};
  if (call.broadcast(shape, shape_) != shape) call.fail("cannot expand ", shape_, " to ", shape);
  Dims strides = Dims::filled(shape.size(), 0);
  for (int d = 0; d < ndim(); ++d) {
    if (shape_[d] != 1) strides[shape.size() - ndim() + d] = strides_[d];
  }
  return view(data_, dtype_, shape, std::move(strides), writable_, owner_);
}

std::optional<Array> Array::try_reshape(const Dims& shape) const {
  const Call call{"reshape"};
  call.expect_shape(shape);
  if (volume(shape) != numel()) call.fail("cannot reshape ", shape_, " to ", shape);
  Dims strides = contiguous_strides(shape);
  if (is_contiguous()) return restrided(shape, std::move(strides));

  // From the back, each new dimension is cut from a run of old ones that steps evenly.
  int old_dim = ndim();
  std::int64_t run = 1;
  std::int64_t step = 1;
  for (int d = shape.size() - 1; d >= 0; --d) {
    while (run % shape[d] != 0) {
      if (shape_[--old_dim] == 1) continue;
      if (run == 1) step = strides_[old_dim];
      if (strides_[old_dim] != step * run) return std::nullopt;
      run *= shape_[old_dim];
    }
    strides[d] = step;
    step *= shape[d];
    run /= shape[d];
  }
  return restrided(shape, std::move(strides));
}

Dims Array::contiguous_strides(const Dims& shape) {
  // Nothing steps through an array without elements, whose other sizes may have any product.
  if (volume(shape) == 0) return Dims::filled(shape.size(), 1);
  Dims strides = shape;
  std::int64_t step = 1;
  for (int d = shape.size() - 1; d >= 0; --d) {
    strides[d] = step;
    step = saturating_product(step, shape[d]);
  }
  return strides;
}

void Array::expect_dtype(DType dtype) const {
  if (dtype != dtype_) Call{"data"}.fail<DTypeError>("the array holds ", dtype_, ", not ", dtype);
}

std::int64_t Array::offset_of(const Dims& position) const {
  bool inside = position.size() == ndim();
  std::int64_t offset = 0;
  for (int d = 0; inside && d < ndim(); ++d) {
    inside = position[d] >= 0 && position[d] < shape_[d];
    if (inside) offset += position[d] * strides_[d];
  }
  if (!inside) {
    Call{"at"}.fail<std::out_of_range>("position ", position, " is out of range for shape ",
                                       shape_);
  }
  return offset;
}

Array Array::restrided(Dims shape, Dims strides, std::int64_t offset) const {
  Array array = *this;
  array.shape_ = std::move(shape);
  array.strides_ = std::move(strides);
  if (array.numel() > 0) {
    array.data_ = static_cast<const std::byte*>(data_) + offset * size_of(dtype_);
  }
  return array;
}

}  // namespace sprat
