#include "dense/index.hpp"

#include <algorithm>
#include <utility>

#include "core/element.hpp"
#include "core/parallel.hpp"
#include "core/shape.hpp"

namespace sprat {

DType index_dtype_of(const Call& call, std::string_view argument, const Array& index) {
  if (kind_of(index.dtype()) != Kind::integer) {
    call.fail<DTypeError>(argument, " must hold integers, not ", index.dtype());
  }
  return std::max(index.dtype(), DType::int32);
}

Array as_indices(const Call& call, std::string_view argument, const Array& index) {
  return index.astype(index_dtype_of(call, argument, index)).contiguous();
}

std::optional<std::int64_t> first_outside(const Array& indices, std::int64_t size) {
  if (kernels::summarize(indices).within(size)) return std::nullopt;  // which is in SIMD
  return kernels::Indices{indices}.visit([&](const auto* index) {
    return parallel_find(indices.numel(),
                         [=](std::int64_t i) { return index[i] < 0 || index[i] >= size; });
  });
}

std::string describe(std::string_view argument, const Array& indices, std::int64_t i) {
  return concat(argument, "[", comma_separated(unravel(i, indices.shape())),
                "] = ", kernels::Indices{indices}[i]);
}

void expect_rising(const Call& call, std::string_view argument, const Array& indices) {
  const std::int64_t length = indices.shape().back();
  const auto fall = kernels::Indices{indices}.visit([&](const auto* index) {
    return parallel_find(std::max<std::int64_t>(indices.numel() - 1, 0), [=](std::int64_t i) {
      return index[i + 1] < index[i] && (i + 1) % length != 0;
    });
  });
  if (!fall) return;
  call.fail(describe(argument, indices, *fall + 1), " is less than ",
            describe(argument, indices, *fall), "; it must not fall");
}

CheckedIndex::CheckedIndex(Array indices, std::optional<std::int64_t> given_size)
    : values(std::move(indices)),
      summary(kernels::summarize(values)),
      size(given_size.value_or(summary.least_size())) {}

CheckedIndex::CheckedIndex(const Call& call, std::string_view argument, const Array& index,
                           std::optional<std::int64_t> given_size)
    : CheckedIndex(as_indices(call, argument, index), given_size) {
  call.expect_ndim(argument, index, 1);
  if (size < 0) call.fail("the size for ", argument, " must not be negative, but is ", size);
  if (!summary.within(size)) report_outside(call, argument, size, concat("size ", size));
}

CheckedIndex CheckedIndex::into_dimension(const Call& call, const Array& index, const Dims& shape,
                                          int dim) {
  CheckedIndex checked{as_indices(call, "index", index), shape[dim]};
  if (!checked.summary.within(checked.size)) {
    checked.report_outside(call, "index", checked.size,
                           concat("dimension ", dim, " of size ", checked.size));
  }
  return checked;
}

CheckedIndex CheckedIndex::owned() const {
  CheckedIndex copy = *this;
  copy.values = values.copy(index_dtype_for(summary.greatest)).read_only();
  return copy;
}

void CheckedIndex::report_outside(const Call& call, std::string_view argument, std::int64_t limit,
                                  std::string_view range) const {
  const std::int64_t i = first_outside(values, limit).value_or(0);
  const std::string place = describe(argument, values, i);
  if (kernels::Indices{values}[i] < 0) call.fail<std::out_of_range>(place, " is negative");
  call.fail<std::out_of_range>(place, " is out of range for ", range);
}

}  // namespace sprat
