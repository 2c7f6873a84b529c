// Arrays of any rank and strides, as the rows that the engines work on.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "kernels/sort/group_by.hpp"
#include "kernels/views.hpp"
#include "sprat/array.hpp"
#include "sprat/reduce.hpp"

namespace sprat {

/// An array folded around one dimension, to [slabs, rows, width] with contiguous columns.
class Folded {
 public:
  /// A view, if the strides allow one.
  static std::optional<Folded> try_view(const Array& array, int dim);

  /// A view, or else a copy.
  Folded(const Array& array, int dim);

  std::int64_t slabs() const noexcept { return array_.shape()[0]; }
  std::int64_t size() const noexcept { return array_.shape()[1]; }
  std::int64_t width() const noexcept { return array_.shape()[2]; }
  std::int64_t row_bytes() const noexcept { return width() * size_of(array_.dtype()); }

  kernels::ConstRows rows() const noexcept;
  kernels::Rows mutable_rows() const;

 private:
  explicit Folded(Array array) noexcept : array_(std::move(array)) {}

  Array array_;
};

/// Writes the slices of `array` along `dim` that `index` names, which are in range, to `out`.
void take_into(const Array& array, int dim, kernels::Indices index, const Array& out);

/// `array[rows]`, as a fresh array. The rows are in range.
Array take(const Array& array, kernels::Indices rows);

/// The same, with zeros for a negative row.
Array take_or_zero(const Array& array, kernels::Indices rows);
void take_or_zero_into(const Array& array, int dim, kernels::Indices index, const Array& out);

/// A fresh row for each group of rows.
Array reduce_rows(const Array& array, const kernels::Grouped& groups, Reduce reduce);

/// Runs of rows, end to end. Run `i` starts at `starts[i]`, and at `offsets[i]` in the result.
Array take_runs(const Array& array, kernels::Indices starts, kernels::Indices offsets);

/// `array[rows] = values`, for a contiguous `array`. The rows are in range, and distinct.
void put(const Array& array, kernels::Indices rows, const Array& values);

// An order that is absent stands for 0, 1, 2, ..., which these would take for no rows at all.
template <class Order>
Array take(const Array& array, const std::optional<Order>& rows) = delete;
template <class Order>
void put(const Array& array, const std::optional<Order>& rows, const Array& values) = delete;

/// Joins one or more arrays whose other sizes agree, as a fresh array of `dtype`.
Array concatenate(std::span<const Array> parts, int dim, DType dtype);

}  // namespace sprat
