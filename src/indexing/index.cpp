#include "indexing/index.hpp"

#include <algorithm>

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
  return kernels::Indices{indices}.visit([&](const auto* index) {
    return parallel_find(indices.numel(),
                         [=](std::int64_t i) { return index[i] < 0 || index[i] >= size; });
  });
}

CheckedIndex::CheckedIndex(const Call& call, std::string_view argument, const Array& index,
                           std::optional<std::int64_t> given_size)
    : values(as_indices(call, argument, index)),
      summary(kernels::summarize(values)),
      size(given_size.value_or(saturating_sum(std::max<std::int64_t>(summary.greatest, -1), 1))) {
  call.expect_ndim(argument, index, 1);
  if (size < 0) call.fail("size must not be negative, but is ", size);
  if (summary.within(size)) return;
  const std::int64_t i = first_outside(values, size).value_or(0);
  const std::int64_t value = kernels::Indices{values}[i];
  if (value < 0) call.fail<std::out_of_range>(argument, "[", i, "] = ", value, " is negative");
  call.fail<std::out_of_range>(argument, "[", i, "] = ", value, " is out of range for size ", size);
}

}  // namespace sprat
