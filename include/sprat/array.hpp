#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <utility>

#include "sprat/dims.hpp"
#include "sprat/dtype.hpp"
#include "sprat/scalar.hpp"

namespace sprat {

/// A dense, strided view of elements of one dtype, which shares the ownership of its memory.
///
/// Copying an `Array` copies the view, as with `std::span`. Strides count elements and may be zero
/// or negative. Dimensions may be negative, and then count from the end.
class Array {
 public:
  /// A float32 array of shape (0).
  Array() = default;

  /// Fresh, contiguous memory, aligned to 64 bytes.
  static Array empty(Dims shape, DType dtype);
  static Array full(Dims shape, Scalar value, DType dtype);
  static Array zeros(Dims shape, DType dtype) { return full(std::move(shape), 0, dtype); }

  /// A 1-d copy of `values`.
  template <class T>
  static Array of(std::initializer_list<T> values) {
    const Array array = empty({std::ssize(values)}, dtype_of<T>);
    std::copy(values.begin(), values.end(), array.mutable_data<T>());
    return array;
  }

  /// Borrows contiguous memory, which must outlive the view. A `const T*` gives a read-only array.
  template <class T>
  static Array view(T* data, const Dims& shape) {
    return view(data, dtype_of<T>, shape, contiguous_strides(shape), !std::is_const_v<T>);
  }

  /// Views any memory. `owner`, if given, is kept for as long as any view of it.
  static Array view(const void* data, DType dtype, Dims shape, Dims strides, bool writable,
                    std::shared_ptr<const void> owner = {});

  DType dtype() const noexcept { return dtype_; }
  int ndim() const noexcept { return shape_.size(); }
  const Dims& shape() const noexcept { return shape_; }
  const Dims& strides() const noexcept { return strides_; }
  std::int64_t size(int dim) const;
  std::int64_t numel() const noexcept;
  std::int64_t nbytes() const noexcept { return numel() * size_of(dtype_); }
  bool writable() const noexcept { return writable_; }
  bool is_contiguous() const noexcept;
  const std::shared_ptr<const void>& owner() const noexcept { return owner_; }

  /// The element at position zero. Throws if `T` is not the dtype, or on a write to read-only data.
  const void* data() const noexcept { return data_; }
  void* mutable_data() const;
  template <class T>
  const T* data() const {
    expect_dtype(dtype_of<T>);
    return static_cast<const T*>(data());
  }
  template <class T>
  T* mutable_data() const {
    expect_dtype(dtype_of<T>);
    return static_cast<T*>(mutable_data());
  }

  /// One element, with its position checked.
  template <class T>
  T at(const Dims& position) const {
    return data<T>()[offset_of(position)];
  }

  // Views of the same memory.
  Array read_only() const;
  Array select(int dim, std::int64_t position) const;
  /// `length` positions, from `start` and `step` apart. The step may be negative.
  Array narrow(int dim, std::int64_t start, std::int64_t length, std::int64_t step = 1) const;
  Array transpose(int dim0, int dim1) const;
  Array expand(const Dims& shape) const;  ///< Broadcasts, by NumPy's rules.
  std::optional<Array> try_reshape(const Dims& shape) const;

  // Views where that is possible, and copies elsewhere.
  Array reshape(const Dims& shape) const;
  Array contiguous() const;
  Array astype(DType dtype) const;

  /// A fresh, contiguous copy.
  Array copy(std::optional<DType> dtype = {}) const;
  /// Overwrites the elements with those of `source`, broadcast and cast.
  void assign(const Array& source) const;

 private:
  static Dims contiguous_strides(const Dims& shape);
  void expect_dtype(DType dtype) const;
  std::int64_t offset_of(const Dims& position) const;
  Array restrided(Dims shape, Dims strides, std::int64_t offset = 0) const;

  std::shared_ptr<const void> owner_;
  const void* data_ = nullptr;
  Dims shape_{0};
  Dims strides_{1};
  DType dtype_ = DType::float32;
  bool writable_ = true;
};

}  // namespace sprat
