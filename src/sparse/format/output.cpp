#include "sparse/format/output.hpp"

#include "dense/output.hpp"
#include "dense/overlap.hpp"
#include "sparse/format/pattern.hpp"

namespace sprat {

std::string form_of(const SparseTensor& tensor) {
  const Geometry& geometry = geometry_of(tensor);
  return concat(tensor.layout(), " of shape ", tensor.shape(), " with ", tensor.dense_dim(),
                " dense dimensions",
                geometry.blocked() ? concat(" and blocks of shape ", geometry.block_shape()) : "");
}

SparseTensor deliver(const Call& call, const SparseTensor& result, SparseTensor* out) {
  if (out == nullptr) return result;
  expect_fit(call, out->shape(), out->dtype(), result.shape(), result.dtype());
  if (out->layout() != result.layout()) {
    call.fail("out has layout ", out->layout(), ", but the result has layout ", result.layout());
  }
  if (geometry_of(*out) != geometry_of(result))
    call.fail("out is ", form_of(*out), ", but the result is ", form_of(result));
  if (!out->pattern().is(result.pattern()))
    return *out = result.with_values(result.values().astype(out->dtype()));
  expect_writable(call, "out", out->values());
  out->values().assign(result.values());
  return *out;
}

ValuesOutput::ValuesOutput(const Call& call, const SparseTensor& like, DType dtype,
                           const Array& input, SparseTensor* out)
    : call_(call),
      out_(out),
      direct_(out != nullptr && out->pattern().is(like.pattern()) && out->shape() == like.shape() &&
              out->dtype() == dtype && out->values().writable() && out->values().is_contiguous() &&
              (kernels::same_view(out->values(), input) || !may_overlap(out->values(), input))),
      result_(direct_ ? *out : like.with_values(Array::empty(like.values().shape(), dtype))) {}

SparseTensor ValuesOutput::finish() && { return direct_ ? result_ : deliver(call_, result_, out_); }

}  // namespace sprat
