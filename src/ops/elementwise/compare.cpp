// Comparisons. The engine gives ones and zeros in the operands' dtype, which then become bools.
#include <array>
#include <cstddef>
#include <string_view>
#include <utility>

#include "dense/output.hpp"
#include "ops/elementwise/combine.hpp"
#include "ops/elementwise/scalars.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/output.hpp"
#include "sprat/elementwise.hpp"

namespace sprat {
namespace {

using kernels::Binary;

struct Facts {
  std::string_view name;
  Binary op;
  std::string_view sign;
  std::string_view opposite;
};

// In the order of `Comparison`.
constexpr auto kComparisons = std::to_array<Facts>({
    {"eq", Binary::equal, "==", "!="},
    {"ne", Binary::not_equal, "!=", "=="},
    {"lt", Binary::less, "<", ">="},
    {"le", Binary::less_equal, "<=", ">"},
    {"gt", Binary::greater, ">", "<="},
    {"ge", Binary::greater_equal, ">=", "<"},
});

const Facts& facts_of(Comparison how) { return kComparisons[static_cast<std::size_t>(how)]; }

Combination checked(const Call& call, Comparison how, DType dtype) {
  const bool needs_order = how != Comparison::eq && how != Comparison::ne;
  return {facts_of(how).op, needs_order ? expect_ordered(call, dtype) : dtype};
}

// `b` is what meets the elements that are not stored.
void expect_false_at_zero(const Call& call, Comparison how, DType dtype, Scalar b) {
  const Facts& facts = facts_of(how);
  if (equals(scalar_of(combine({facts.op, dtype}, Array::zeros({}, dtype), b)), 0)) return;
  call.fail("this ", facts.sign, " is true at 0, so it would fill every zero; compare with ",
            facts.opposite, " instead, or use .to_dense()");
}

SparseTensor true_ones(const SparseTensor& outcomes) {
  return outcomes.astype(DType::boolean).drop_zeros();
}

}  // namespace

std::string_view name_of(Comparison comparison) noexcept { return facts_of(comparison).name; }

SparseTensor compare(Comparison how, const SparseTensor& a, const SparseTensor& b,
                     const SparseOutOptions& options) {
  const Call call{name_of(how)};
  const Dims shape = call.broadcast(a.shape(), b.shape());
  const Combination test = checked(call, how, promote(a.dtype(), b.dtype()));
  expect_false_at_zero(call, how, test.dtype, 0);
  return deliver(call, true_ones(combine(test, a, b, shape)), options.out);
}

SparseTensor compare(Comparison how, const SparseTensor& a, Scalar b,
                     const SparseOutOptions& options) {
  const Call call{name_of(how)};
  const Combination test = checked(call, how, promote_weakly(a.dtype(), b.dtype()));
  // As in NumPy, a float16 that was made from 0.1 equals 0.1, and an integer is compared exactly.
  if (kind_of(test.dtype) >= Kind::floating) b = scalar_of(Array::full({}, b, test.dtype));
  expect_false_at_zero(call, how, test.dtype, b);
  const SparseTensor x = without_duplicates(a).astype(test.dtype);
  return deliver(call, true_ones(x.with_values(combine(test, x.values(), b))), options.out);
}

Array compare(Comparison how, const SparseTensor& a, const Array& b, const OutOptions& options) {
  const Call call{name_of(how)};
  const Dims shape = call.broadcast(a.shape(), b.shape());
  const Combination test = checked(call, how, promote(a.dtype(), b.dtype()));
  Output out{call, options.out, shape, DType::boolean, Output::kAnyStrides, {}};
  const Array x = without_duplicates(a).astype(test.dtype).to_dense();
  out.array().assign(combine(test, x.expand(shape), b.astype(test.dtype).expand(shape)));
  return std::move(out).finish();
}

}  // namespace sprat
