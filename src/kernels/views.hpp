// What the engines take in place of arrays: borrowed memory that the caller has checked.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "sprat/array.hpp"

namespace sprat::kernels {

/// Calls `body(std::type_identity<I>{})` with the element type of an index dtype.
template <class Body>
decltype(auto) visit_index_dtype(DType dtype, const Body& body) {
  assert(dtype == DType::int32 || dtype == DType::int64);
  if (dtype == DType::int32) return body(std::type_identity<std::int32_t>{});
  return body(std::type_identity<std::int64_t>{});
}

/// Contiguous int32 or int64 indices. Where they are optional, none stands for 0, 1, 2, ...
class Indices {
 public:
  Indices() = default;
  Indices(const Array& array) noexcept
      : data_(array.data()), size_(array.numel()), wide_(array.dtype() == DType::int64) {
    assert(array.is_contiguous() && (wide_ || array.dtype() == DType::int32));
  }

  Indices(const std::optional<Array>& array) noexcept {
    if (array) *this = Indices{*array};
  }

  explicit operator bool() const noexcept { return size_ > 0; }
  std::int64_t size() const noexcept { return size_; }

  /// Calls `body` with a pointer to the first index, for loops.
  template <class Body>
  decltype(auto) visit(const Body& body) const {
    if (wide_) return body(static_cast<const std::int64_t*>(data_));
    return body(static_cast<const std::int32_t*>(data_));
  }

  std::int64_t operator[](std::int64_t i) const noexcept {
    return visit([i](const auto* data) -> std::int64_t { return data[i]; });
  }

  const std::int32_t* int32_or_null() const noexcept {
    return wide_ || size_ == 0 ? nullptr : static_cast<const std::int32_t*>(data_);
  }

  /// Index `i`, or `i` itself if there are none.
  std::int64_t map(std::int64_t i) const noexcept { return *this ? (*this)[i] : i; }

  /// The indices from `first` on.
  Indices from(std::int64_t first) const noexcept {
    Indices rest = *this;
    rest.data_ = visit([first](const auto* data) -> const void* { return data + first; });
    rest.size_ -= first;
    return rest;
  }

 private:
  const void* data_ = nullptr;
  std::int64_t size_ = 0;
  bool wide_ = false;
};

/// Indices of any shape, with one for each position. The strides, in elements, are not negative.
struct StridedIndex {
  /// A 1-d index, repeated along every dimension of `shape` but `dim`.
  static StridedIndex along(Indices values, const Dims& shape, int dim) {
    return {values, shape, Dims::filled(shape.size(), 0).with(dim, 1)};
  }

  Indices values;
  Dims shape;
  Dims strides;
};

/// Whether each position names the same element in both.
inline bool same_view(const Array& a, const Array& b) noexcept {
  return a.data() == b.data() && a.dtype() == b.dtype() && a.shape() == b.shape() &&
         a.strides() == b.strides();
}

/// An array seen as [slabs, rows, columns], whose columns are contiguous. Strides are in bytes.
template <class Byte>
struct BasicRows {
  Byte* data = nullptr;
  std::int64_t slab_stride = 0;
  std::int64_t row_stride = 0;

  explicit operator bool() const noexcept { return data != nullptr; }

  Byte* row(std::int64_t i) const noexcept { return data + i * row_stride; }

  /// The part that starts `bytes` into row `first` of `slab`. Of absent rows, it is absent.
  BasicRows from(std::int64_t slab, std::int64_t first, std::int64_t bytes = 0) const noexcept {
    if (data == nullptr) return {};
    return {row(first) + slab * slab_stride + bytes, slab_stride, row_stride};
  }
};

using Rows = BasicRows<std::byte>;
using ConstRows = BasicRows<const std::byte>;

}  // namespace sprat::kernels
