// The operations on one tensor's stored values, with or without a number.
#include <optional>
#include <utility>

#include "core/element.hpp"
#include "kernels/map/binary.hpp"
#include "kernels/map/unary.hpp"
#include "ops/elementwise/scalars.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/output.hpp"
#include "sprat/elementwise.hpp"

namespace sprat {
namespace {

using kernels::Binary;

SparseTensor with_number(const Call& call, Binary op, const SparseTensor& a, Scalar number,
                         SparseTensor* out) {
  number = checked_number(call, "the number", number, a.dtype());
  const Array x = a.values().contiguous();
  ValuesOutput result{call, a, a.dtype(), x, out};
  kernels::map_binary({.op = op, .x = {x}, .y = number, .out = result.values()});
  return std::move(result).finish();
}

SparseTensor scaled(const Call& call, Binary op, const SparseTensor& a, DType dtype, Scalar number,
                    SparseTensor* out) {
  if (a.pattern().order() == Order::canonical)
    return with_number(call, op, a.astype(dtype), number, out);
  const auto scale = [&](const SparseTensor& tensor) {
    return with_number(call, op, tensor.astype(dtype), number, nullptr);
  };
  return deliver(call, linearly(a, scale), out);
}

}  // namespace

SparseTensor unary(Unary operation, const SparseTensor& a, const SparseOutOptions& options) {
  const Call call{name_of(operation)};
  const std::optional<DType> dtype = kernels::unary_dtype(operation, a.dtype());
  if (!dtype) call.fail<DTypeError>("has no meaning for ", a.dtype(), " values");

  const bool is_linear = operation == Unary::neg || operation == Unary::conj;
  const bool is_promoted = kind_of(a.dtype()) < kind_of(*dtype);
  const SparseTensor source =
      (is_linear ? a : without_duplicates(a)).astype(is_promoted ? *dtype : a.dtype());
  const Array x = source.values().contiguous();
  ValuesOutput result{call, source, *dtype, x, options.out};
  kernels::map_unary(operation, x, result.values());
  return std::move(result).finish();
}

SparseTensor mul(const SparseTensor& a, Scalar b, const SparseOutOptions& options) {
  return scaled(Call{"mul"}, Binary::mul, a, promote_weakly(a.dtype(), b.dtype()), b, options.out);
}

SparseTensor div(const SparseTensor& a, Scalar b, const SparseOutOptions& options) {
  const DType dtype = promote_weakly(promote_weakly(a.dtype(), DType::float64), b.dtype());
  return scaled(Call{"div"}, Binary::div, a, dtype, b, options.out);
}

SparseTensor pow(const SparseTensor& a, Scalar exponent, const SparseOutOptions& options) {
  const Call call{"pow"};
  if (!(scalar_as<double>(exponent) > 0)) {
    call.fail("the exponent must be positive, or the zeros would not stay zeros");
  }
  const SparseTensor base =
      without_duplicates(a).astype(promote_weakly(a.dtype(), exponent.dtype()));
  return with_number(call, Binary::pow, base, exponent, options.out);
}

}  // namespace sprat
