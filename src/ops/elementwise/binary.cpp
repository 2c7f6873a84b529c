// The elementwise operations on two tensors.
#include "ops/elementwise/combine.hpp"
#include "ops/elementwise/scalars.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/output.hpp"
#include "sparse/select/dimensions.hpp"
#include "sparse/select/lookup.hpp"
#include "sprat/elementwise.hpp"

namespace sprat {
namespace {

using kernels::Binary;

enum class Sign : std::uint8_t { plus, minus };

constexpr Call call_for(Sign sign) { return Call{sign == Sign::plus ? "add" : "sub"}; }

Scalar signed_alpha(Sign sign, Scalar alpha, DType dtype) {
  const Call call = call_for(sign);
  alpha = checked_factor(call, "alpha", alpha, dtype);
  if (sign == Sign::plus) return alpha;
  if (dtype == DType::boolean) call.fail<DTypeError>("has no meaning for bool values");
  return negated(alpha);
}

SparseTensor both_sparse(const Call& call, const Combination& how, const SparseTensor& a,
                         const SparseTensor& b, SparseTensor* out) {
  return deliver(call, combine(how, a, b, call.broadcast(a.shape(), b.shape())), out);
}

SparseTensor sum_of(Sign sign, const SparseTensor& a, const SparseTensor& b,
                    const SparseAddOptions& options) {
  const DType dtype = promote(a.dtype(), b.dtype());
  return both_sparse(call_for(sign),
                     {Binary::add, dtype, 1, signed_alpha(sign, options.alpha, dtype)}, a, b,
                     options.out);
}

Array sum_of(Sign sign, const SparseTensor& sparse, const Array& dense, bool sparse_first,
             const DenseAddOptions& options) {
  const Call call = call_for(sign);
  if (dense.ndim() == 0 && sparse.ndim() > 0) {
    call.fail<DTypeError>("a number would fill every zero; use .to_dense(), or change .values");
  }
  const DType dtype = promote(sparse.dtype(), dense.dtype());
  Combination how{Binary::add, dtype};
  (sparse_first ? how.second_factor : how.first_factor) = signed_alpha(sign, options.alpha, dtype);
  return combine(call, how, sparse, dense, options.out);
}

SparseTensor extreme(const Call& call, Binary op, const SparseTensor& a, const SparseTensor& b,
                     SparseTensor* out) {
  return both_sparse(call, {op, expect_ordered(call, promote(a.dtype(), b.dtype()))}, a, b, out);
}

Array extreme(const Call& call, Binary op, const SparseTensor& a, const Array& b,
              const std::optional<Array>& out) {
  return combine(call, {op, expect_ordered(call, promote(a.dtype(), b.dtype()))}, a, b, out);
}

Array extreme(const Call& call, Binary op, const SparseTensor& a, Scalar b,
              const std::optional<Array>& out) {
  const DType dtype = promote_weakly(a.dtype(), b.dtype());
  const Array number = Array::full({}, checked_number(call, "the number", b, dtype), dtype);
  return extreme(call, op, a, number, out);
}

// For an operation that is linear in `a`.
SparseTensor on_stored(const Call& call, const Combination& how, const SparseTensor& a,
                       const Array& b, SparseTensor* out) {
  const Dims shape = call.broadcast(a.shape(), b.shape());
  const auto apply = [&](const SparseTensor& tensor) {
    const SparseTensor whole = broadcast_to(tensor.astype(how.dtype), shape);
    return whole.with_values(combine(how, whole.values(), values_on(b, whole).astype(how.dtype)));
  };
  return deliver(call, linearly(a, apply), out);
}

}  // namespace

SparseTensor add(const SparseTensor& a, const SparseTensor& b, const SparseAddOptions& options) {
  return sum_of(Sign::plus, a, b, options);
}
Array add(const SparseTensor& a, const Array& b, const DenseAddOptions& options) {
  return sum_of(Sign::plus, a, b, true, options);
}
Array add(const Array& a, const SparseTensor& b, const DenseAddOptions& options) {
  return sum_of(Sign::plus, b, a, false, options);
}

SparseTensor sub(const SparseTensor& a, const SparseTensor& b, const SparseAddOptions& options) {
  return sum_of(Sign::minus, a, b, options);
}
Array sub(const SparseTensor& a, const Array& b, const DenseAddOptions& options) {
  return sum_of(Sign::minus, a, b, true, options);
}
Array sub(const Array& a, const SparseTensor& b, const DenseAddOptions& options) {
  return sum_of(Sign::minus, b, a, false, options);
}

SparseTensor mul(const SparseTensor& a, const SparseTensor& b, const SparseOutOptions& options) {
  return both_sparse(Call{"mul"}, {Binary::mul, promote(a.dtype(), b.dtype())}, a, b, options.out);
}

SparseTensor mul(const SparseTensor& a, const Array& b, const SparseOutOptions& options) {
  const DType dtype = promote(a.dtype(), b.dtype());
  if (b.ndim() == 0) return mul(a.astype(dtype), scalar_of(b), options);
  return on_stored(Call{"mul"}, {Binary::mul, dtype}, a, b, options.out);
}

SparseTensor div(const SparseTensor& a, const Array& b, const SparseOutOptions& options) {
  const DType dtype = promote_weakly(promote(a.dtype(), b.dtype()), DType::float64);
  if (b.ndim() == 0) return div(a.astype(dtype), scalar_of(b), options);
  return on_stored(Call{"div"}, {Binary::div, dtype}, a, b, options.out);
}

SparseTensor maximum(const SparseTensor& a, const SparseTensor& b,
                     const SparseOutOptions& options) {
  return extreme(Call{"maximum"}, Binary::maximum, a, b, options.out);
}
Array maximum(const SparseTensor& a, const Array& b, const OutOptions& options) {
  return extreme(Call{"maximum"}, Binary::maximum, a, b, options.out);
}
Array maximum(const SparseTensor& a, Scalar b, const OutOptions& options) {
  return extreme(Call{"maximum"}, Binary::maximum, a, b, options.out);
}

SparseTensor minimum(const SparseTensor& a, const SparseTensor& b,
                     const SparseOutOptions& options) {
  return extreme(Call{"minimum"}, Binary::minimum, a, b, options.out);
}
Array minimum(const SparseTensor& a, const Array& b, const OutOptions& options) {
  return extreme(Call{"minimum"}, Binary::minimum, a, b, options.out);
}
Array minimum(const SparseTensor& a, Scalar b, const OutOptions& options) {
  return extreme(Call{"minimum"}, Binary::minimum, a, b, options.out);
}

}  // namespace sprat
