#include "dense/output.hpp"

#include <algorithm>
#include <utility>

#include "dense/overlap.hpp"
#include "kernels/index/move_elements.hpp"

namespace sprat {

void expect_writable(const Call& call, std::string_view argument, const Array& array) {
  if (!array.writable()) call.fail(argument, " is read-only");
  if (may_overlap_itself(array)) {
    call.fail(argument, " overlaps itself: it has shape ", array.shape(), " and strides ",
              array.strides());
  }
}

void expect_fit(const Call& call, const Dims& out_shape, DType out_dtype, const Dims& shape,
                DType dtype) {
  if (out_shape != shape)
    call.fail("out has shape ", out_shape, ", but the result has shape ", shape);
  if (kind_of(out_dtype) < kind_of(dtype)) {
    call.fail<DTypeError>("a ", dtype, " result cannot be cast into out of dtype ", out_dtype);
  }
}

Output::Output(const Call& call, const std::optional<Array>& out, const Dims& shape, DType dtype,
               int dim, Inputs inputs)
    : dim_(dim) {
  if (out) {
    expect_fit(call, out->shape(), out->dtype(), shape, dtype);
    expect_writable(call, "out", *out);

    const auto overlaps = [&](Input input) { return may_overlap(*out, input.array); };
    const bool strides_suit = dim == kContiguous
                                  ? out->is_contiguous()
                                  : dim == kAnyStrides || Folded::try_view(*out, dim);
    if (out->dtype() == dtype && strides_suit && std::ranges::none_of(inputs, overlaps)) {
      array_ = *out;
      return;
    }
    copy_to_ = out;
  }
  array_ = Array::empty(shape, dtype);
}

Array Output::finish() && {
  if (!copy_to_) return std::move(array_);
  kernels::copy_elements(array_, *copy_to_);
  return *std::move(copy_to_);
}

}  // namespace sprat
