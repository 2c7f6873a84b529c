#include <complex>
#include <variant>

#include "testing.hpp"

namespace sprat::testing {
namespace {

SparseTensor matrix(std::initializer_list<double> values, Layout layout = Layout::csr) {
  return sparse(Array::of(values).reshape({2, 2}), {.layout = layout});
}

Numbers dense(const SparseTensor& a) {
  a.validate();
  return elements(a.to_dense());
}

TEST(Elementwise, WorksAcrossLayouts) {
  const SparseTensor a = matrix({1, 0, -2, 4});
  const SparseTensor b = matrix({0, 3, 5, 0}, Layout::coo);
  EXPECT_EQ(dense(a + b), (Numbers{1, 3, 3, 4}));
  EXPECT_EQ(dense(2 * a - b / 2), (Numbers{2, -1.5, -6.5, 8}));
  EXPECT_EQ((a * b).nnz(), 1);
  EXPECT_EQ(dense(maximum(-a, b)), (Numbers{0, 3, 5, 0}));
  EXPECT_EQ(dense(sqrt(pow(a, 2))), dense(abs(a)));
  EXPECT_EQ(elements(add(a, Array::of({10, 20}), {.alpha = 2})), (Numbers{21, 40, 18, 44}));
  EXPECT_EQ(dense(sparse_mask(counting({2, 2}), b)), (Numbers{0, 1, 2, 0}));
}

TEST(Elementwise, WritesAnOutOnTheSamePatternInPlace) {
  SparseTensor a = matrix({1, 0, -2, 4});
  const Array view = a.values();
  relu(a, {.out = &a});
  add(a, a, {.alpha = 2, .out = &a});
  EXPECT_EQ(elements(view), (Numbers{3, 0, 12}));
}

TEST(Elementwise, TakesComplex32) {
  using Complex = std::complex<double>;
  const SparseTensor a = (matrix({3, 0, 0, 6}) * Complex{1, 4.0 / 3}).astype(DType::complex32);
  EXPECT_EQ(abs(a).dtype(), DType::float16);
  EXPECT_EQ(dense(abs(a)), (Numbers{5, 0, 0, 10}));
  const SparseTensor squares = matmul(a, conj(a)) + a * conj(a);
  EXPECT_EQ(squares.dtype(), DType::complex32);
  EXPECT_EQ(dense(squares), (Numbers{50, 0, 0, 200}));
  EXPECT_EQ(elements<Complex>(sum(a)), (std::vector<Complex>{{9, 12}}));
}

TEST(Reductions, CountTheZerosOrOnlyWhatIsStored) {
  const SparseTensor a = matrix({-1, 0, -2, -4}, Layout::csc);
  EXPECT_EQ(elements(max(a, {.dim = Dims{1}})), (Numbers{0, -2}));
  EXPECT_EQ(elements(mean(a, {.dim = Dims{1}})), (Numbers{-0.5, -3}));
  EXPECT_EQ(dense(std::get<SparseTensor>(reduce_stored(a, Reduce::max, {.dim = Dims{1}}))),
            (Numbers{-1, -2}));
  EXPECT_EQ(elements(std::get<Array>(reduce_stored(a, Reduce::prod))), (Numbers{-8}));
  EXPECT_EQ(dense(softmax(a * 0)), (Numbers{1, 0, 0.5, 0.5}));
}

TEST(Products, AgreeWithOneAnotherInAnyTaskOrder) {
  std::mt19937_64 engine{0};
  const auto random = [&](const Dims& shape) {
    return sparse(random_integers(engine, shape, -1, 1, DType::float32));
  };
  const SparseTensor a = random({2, 120, 90}) * random({2, 120, 90});
  const SparseTensor b = random({90, 150}) * random({90, 150});
  const Array x = a.to_dense();
  const Array y = b.to_dense();
  const Array product = matmul(a, y);
  const ShuffledTasks executor{8};
  EXPECT_EQ(dense(matmul(a, b)), elements(product));
  EXPECT_EQ(dense(matmul(a.to(Layout::coo), b.to(Layout::csc))), elements(product));
  EXPECT_EQ(elements(matmul(x, b)), elements(product));
  EXPECT_EQ(elements(matmul(a.to(Layout::bsc, Blocksize{5, 3}), y)), elements(product));
  EXPECT_EQ(elements(matmul(a, y.select(1, 7))), elements(product.select(2, 7)));
  const SparseTensor c = random({2, 120, 150});
  EXPECT_EQ(dense(sampled_addmm(c, x, y)), dense(c + sparse_mask(product, c)));
  EXPECT_EQ(dense(addmm(c, a, b, {.beta = 2})), elements(add(product, c, {.alpha = 2})));
}

TEST(MatmulBackward, GivesATieToTheFirstWinner) {
  const MatmulGradients gradients = matmul_backward(Array::of({1.0, 10.0}), matrix({2, 1, 0, 3}),
                                                    Array::of({1.0, 2.0}), {.reduce = Reduce::max});
  ASSERT_TRUE(gradients.a && gradients.b);
  EXPECT_EQ(dense(gradients.a.value_or(eye(0))), (Numbers{1, 0, 0, 20}));
  EXPECT_EQ(elements(gradients.b.value_or(Array{})), (Numbers{2, 30}));
}

}  // namespace
}  // namespace sprat::testing
