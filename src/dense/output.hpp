#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "core/call.hpp"
#include "dense/rows.hpp"
#include "sprat/array.hpp"

namespace sprat {

/// `array` can be written, one value to a position.
void expect_writable(const Call& call, std::string_view argument, const Array& array);

/// An operation's dense result, and the rules of `out`.
///
/// The engines write straight into `out` when they can. If it has another dtype, awkward strides,
/// or may overlap an input, they write to a fresh array, which `finish` copies.
class Output {
 public:
  using Inputs = std::initializer_list<std::reference_wrapper<const Array>>;

  /// For a result that is written as rows along `dim`.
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

}  // namespace sprat
