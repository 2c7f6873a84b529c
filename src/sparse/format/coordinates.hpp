// Arithmetic on the positions of many elements at once.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/views.hpp"
#include "sprat/array.hpp"

namespace sprat {

/// One contiguous int32 or int64 array for each dimension, all of one length. There may be no
/// dimensions, so functions take that length too.
class Coordinates {
 public:
  Coordinates() = default;
  Coordinates(std::initializer_list<Array> arrays) : arrays_(arrays) {}
  /// The rows of a COO tensor's indices.
  static Coordinates rows_of(const Array& indices);

  int ndim() const noexcept { return static_cast<int>(arrays_.size()); }
  Array& operator[](int dim) noexcept { return begin()[dim]; }
  const Array& operator[](int dim) const noexcept { return begin()[dim]; }
  Array* begin() noexcept { return arrays_.data(); }
  Array* end() noexcept { return begin() + ndim(); }
  const Array* begin() const noexcept { return arrays_.data(); }
  const Array* end() const noexcept { return begin() + ndim(); }
  void push_back(const Array& along) { arrays_.push_back(along); }

  // As for `Dims`.
  Coordinates first(int count) const;
  Coordinates after(int count) const;
  Coordinates without(int dim) const { return first(dim) + after(dim + 1); }
  friend Coordinates operator+(Coordinates a, const Coordinates& b) {
    for (const Array& along : b) a.push_back(along);
    return a;
  }

  /// Those of some of the elements.
  Coordinates take(kernels::Indices elements) const;
  /// The widest of their dtypes and `least`.
  DType widest(DType least) const;
  /// As a COO tensor's indices.
  Array stacked(std::int64_t count, DType dtype) const;

 private:
  std::vector<Array> arrays_;
};

/// Some elements' coordinates, and how many there are.
struct Points {
  Coordinates coordinates;
  std::int64_t count;
};

/// `first`, `first + step`, ..., as int32 if they fit.
Array arange(std::int64_t count, std::int64_t first = 0, std::int64_t step = 1);

/// The group of each entry, from offsets that start at 0. They are int32 if they fit.
Array keys_of(kernels::Indices offsets);

/// `index + shift`, for a dimension of `size`. It is at least as wide as `index`.
Array shifted(const Array& index, std::int64_t shift, std::int64_t size);

/// `first` plus the sum of each element's coordinates times `strides`.
Array offsets_of(const Coordinates& coordinates, std::int64_t count, const Dims& strides,
                 std::int64_t first, DType dtype);

/// To and from row-major positions in `shape`, whose volume must fit in 63 bits. If not, the table
/// that they are for could not fit in memory, and that is the error.
Array linearize(const Coordinates& coordinates, std::int64_t count, const Dims& shape);
Coordinates delinearize(const Array& positions, const Dims& shape);

}  // namespace sprat
