#include "sparse/output.hpp"

#include "dense/output.hpp"
#include "sparse/pattern.hpp"

namespace sprat {

SparseTensor deliver(const Call& call, const SparseTensor& result, SparseTensor* out) {
  if (out == nullptr) return result;
  expect_fit(call, out->shape(), out->dtype(), result.shape(), result.dtype());
  if (out->layout() != result.layout()) {
    call.fail("out has layout ", out->layout(), ", but the result has layout ", result.layout());
  }
  if (!out->pattern().is(result.pattern()))
    return *out = result.with_values(result.values().astype(out->dtype()));
  expect_writable(call, "out", out->values());
  out->values().assign(result.values());
  return *out;
}

}  // namespace sprat
