#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "core/call.hpp"
#include "dense/rows.hpp"
#include "sprat/array.hpp"

namespace sprat {

/// `array` can be written, one value to a position.
void expect_writable(const Call& call, std::string_view argument, const Array& array);

/// An `out` of this shape and dtype can take such a result.
void expect_fit(const Call& call, const Dims& out_shape, DType out_dtype, const Dims& shape,
                DType dtype);

/// An operation's dense result, and the rules of `out`.
///
/// The engines write straight into `out` when they can. If it has another dtype, awkward strides,
/// or may overlap an input, they write to a fresh array, which `finish` copies.
class Output {
 public:
  /// Borrowed for the constructor's call, so it may be a temporary.
  struct Input {
    Input(const Array& input) noexcept : array(input) {}
    const Array& array;
  };
  using Inputs = std::initializer_list<Input>;

  static constexpr int kAnyStrides = -1;
  static constexpr int kContiguous = -2;

  /// For a result that is written as rows along `dim`, or as one of those two says.
  Output(const Call& call, const std::optional<Array>& out, const Dims& shape, DType dtype, int dim,
         Inputs inputs);

  const Array& array() const noexcept { return array_; }
  kernels::Rows rows() const { return Folded{array_, dim_}.mutable_rows(); }

  Array finish() &&;

 private:
  Array array_;
  std::optional<Array> copy_to_;
  int dim_;
};

/// The arg that goes with a result, if one is wanted.
class ArgOutput {
 public:
  ArgOutput(bool wanted, const Dims& shape, int dim, DType dtype = DType::int64) {
    if (!wanted) return;
    array_ = Array::empty(shape, dtype);
    rows_ = Folded{array_, dim}.mutable_rows();
  }

  kernels::Rows rows() const noexcept { return rows_; }
  Array finish() && { return std::move(array_); }

 private:
  Array array_;
  kernels::Rows rows_;
};

}  // namespace sprat
