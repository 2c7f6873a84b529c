// `matmul` and `addmm`, for each pairing of sparse and dense.
#include <cmath>
#include <optional>
#include <utility>

#include "core/element.hpp"
#include "core/index_dtype.hpp"
#include "dense/cast.hpp"
#include "dense/output.hpp"
#include "ops/elementwise/combine.hpp"
#include "ops/elementwise/scalars.hpp"
#include "ops/products/sparse_by_dense.hpp"
#include "ops/products/sparse_by_sparse.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/output.hpp"
#include "sprat/construct.hpp"
#include "sprat/products.hpp"

namespace sprat {
namespace {

using kernels::Binary;

constexpr Call kMatmul{"matmul"};
constexpr Call kAddmm{"addmm"};

WithArg reduce_product(const SparseTensor& a, const Array& b, const MatmulOptions& options,
                       bool with_arg) {
  const ProductShape shape = product_shape(kMatmul, a, b);
  const DType dtype = promote(a.dtype(), b.dtype());
  kMatmul.expect_reducible(options.reduce, dtype, with_arg);
  expect_index_dtype(kMatmul, "arg_dtype", options.arg_dtype, a.pattern().elements());
  return multiply(kMatmul, a, b,
                  {.shape = shape,
                   .dtype = dtype,
                   .reduce = options.reduce,
                   .with_arg = with_arg,
                   .out = options.out,
                   .arg_dtype = options.arg_dtype});
}

// The checked arguments of `addmm`.
struct Terms {
  template <class C, class A, class B, class Options>
  Terms(const C& c, const A& a, const B& b, const Options& options)
      : shape(product_shape(kAddmm, a, b)),
        dtype(promote(c.dtype(), promote(a.dtype(), b.dtype()))),
        beta(checked_factor(kAddmm, "beta", options.beta, dtype)),
        alpha(checked_factor(kAddmm, "alpha", options.alpha, dtype)) {
    kAddmm.expect_broadcasts("c", factor_shape(kAddmm, "c", c), "the product", shape.result());
  }

  bool reads_c() const { return !equals(beta, 0); }

  ProductShape shape;
  DType dtype;
  Scalar beta;
  Scalar alpha;
};

Array as_initial(const Array& c, Terms& /*terms*/) { return c; }

Array as_initial(const SparseTensor& c, Terms& terms) {
  SparseTensor cast = canonical(c).astype(terms.dtype);
  absorb_if_infinite(terms.beta, cast);
  return cast.to_dense();
}

template <class C, class A, class B>
Array add_dense_product(const C& c, const A& a, const B& b, const DenseAddmmOptions& options) {
  Terms terms{c, a, b, options};
  std::optional<Array> initial;
  if (terms.reads_c()) initial = as_initial(c, terms);
  return multiply(kAddmm, a, b,
                  {.shape = terms.shape,
                   .dtype = terms.dtype,
                   .initial = initial,
                   .beta = terms.beta,
                   .alpha = terms.alpha,
                   .out = options.out})
      .values;
}

// The values of a canonical tensor, as another dtype.
SparseTensor cast(const SparseTensor& tensor, DType dtype) {
  return tensor.with_values(tensor.values().astype(dtype));
}

}  // namespace

Array matmul(const SparseTensor& a, const Array& b, const MatmulOptions& options) {
  return reduce_product(a, b, options, false).values;
}

WithArg matmul_with_arg(const SparseTensor& a, const Array& b, const MatmulOptions& options) {
  return reduce_product(a, b, options, true);
}

Array matmul(const Array& a, const SparseTensor& b, const OutOptions& options) {
  const ProductShape shape = product_shape(kMatmul, a, b);
  return multiply(kMatmul, a, b,
                  {.shape = shape, .dtype = promote(a.dtype(), b.dtype()), .out = options.out})
      .values;
}

SparseTensor matmul(const SparseTensor& a, const SparseTensor& b, const SparseOutOptions& options) {
  const ProductShape shape = product_shape(kMatmul, a, b);
  const DType dtype = promote(a.dtype(), b.dtype());
  return deliver(kMatmul, cast(multiply_sparse(a, b, shape, dtype), dtype), options.out);
}

SparseTensor matmul_largest(const SparseTensor& a, const SparseTensor& b,
                            const LargestOptions& options) {
  const ProductShape shape = product_shape(kMatmul, a, b);
  if (shape.right_is_vector && !shape.left_is_vector) return matmul_largest(b, a.T(), options);
  const DType dtype = promote(a.dtype(), b.dtype());
  if (kind_of(dtype) == Kind::complex) kMatmul.fail<DTypeError>(dtype, " values have no largest");
  const kernels::Largest kept{options.top_k.value_or(shape.columns), options.threshold};
  if (kept.count < 0) kMatmul.fail("top_k must not be negative, but is ", kept.count);
  const Scalar above = kept.above.value_or(0);
  if (above.dtype() == DType::complex128) kMatmul.fail<DTypeError>("threshold must be real");
  if (std::isnan(scalar_as<double>(above))) kMatmul.fail("threshold must not be NaN");
  const SparseTensor largest = cast(multiply_sparse(a, b, shape, dtype, kept), dtype);
  return deliver(kMatmul, dtype == wide_dtype(dtype) ? largest : largest.drop_zeros(), options.out);
}

Array addmm(const Array& c, const SparseTensor& a, const Array& b,
            const DenseAddmmOptions& options) {
  return add_dense_product(c, a, b, options);
}
Array addmm(const Array& c, const Array& a, const SparseTensor& b,
            const DenseAddmmOptions& options) {
  return add_dense_product(c, a, b, options);
}
Array addmm(const SparseTensor& c, const SparseTensor& a, const Array& b,
            const DenseAddmmOptions& options) {
  return add_dense_product(c, a, b, options);
}
Array addmm(const SparseTensor& c, const Array& a, const SparseTensor& b,
            const DenseAddmmOptions& options) {
  return add_dense_product(c, a, b, options);
}

Array addmm(const Array& c, const SparseTensor& a, const SparseTensor& b,
            const DenseAddmmOptions& options) {
  const Terms terms{c, a, b, options};
  const DType wide = wide_dtype(terms.dtype);
  const SparseTensor product = multiply_sparse(a, b, terms.shape, terms.dtype);
  const Array start =
      terms.reads_c() ? cast_operand(cast_operand(c, terms.dtype), wide) : Array::zeros({}, wide);
  const Combination how{Binary::add, wide, terms.alpha, terms.reads_c() ? terms.beta : 1};
  if (wide == terms.dtype) return combine(kAddmm, how, product, start, options.out);

  Output out{kAddmm, options.out, product.shape(), terms.dtype, Output::kAnyStrides, {}};
  out.array().assign(combine(kAddmm, how, product, start, std::nullopt));
  return std::move(out).finish();
}

SparseTensor addmm(const SparseTensor& c, const SparseTensor& a, const SparseTensor& b,
                   const SparseAddmmOptions& options) {
  const Terms terms{c, a, b, options};
  const SparseTensor product = multiply_sparse(a, b, terms.shape, terms.dtype);
  const SparseTensor start =
      terms.reads_c() ? cast(canonical(c), terms.dtype) : zeros_like(c, {terms.dtype});
  const SparseTensor sum = combine({Binary::add, product.dtype(), terms.beta, terms.alpha}, start,
                                   product, product.shape());
  return deliver(kAddmm, cast(sum, terms.dtype), options.out);
}

}  // namespace sprat
