#include "testing.hpp"

namespace sprat::testing {
namespace {

TEST(Matmul, ReducesTheStoredEntriesOfEachRow) {
  const SparseTensor a = csr(Array::of({0, 2, 2, 3}), Array::of({0, 2, 1}), Array::of({1, 2, -3}));
  const std::vector<float> features{1, 8, 2, -1, 3, 4};
  const Array x = Array::view(features.data(), {a.size(1), 2});
  EXPECT_EQ(elements(matmul(a, x)), (Numbers{7, 16, 0, 0, -6, 3}));
  const auto [values, arg] = matmul_with_arg(a, x, {.reduce = Reduce::max});
  EXPECT_EQ(values.dtype(), DType::float64);
  EXPECT_EQ(elements(values), (Numbers{6, 8, 0, 0, -6, 3}));
  EXPECT_EQ(elements(arg), (Numbers{1, 0, 3, 3, 2, 2}));
}

TEST(Matmul, GivesOneArgInEitherDtype) {
  std::mt19937_64 engine{0};
  const Array dense = random_integers(engine, {12, 9}, -1, 1, DType::int8);
  dense.narrow(0, 3, 2).assign(Array::of({0}));
  const SparseTensor a = sparse(dense);
  for (const DType dtype : {DType::int16, DType::bfloat16, DType::float32, DType::float64}) {
    for (const std::int64_t width : {1, 2, 3, 7, 16, 41, 150}) {
      const Array x = random_integers(engine, {9, width}, -9, 9, dtype);
      const auto arg_as = [&](DType index) {
        return elements(matmul_with_arg(a, x, {.reduce = Reduce::min, .arg_dtype = index}).arg);
      };
      EXPECT_EQ(arg_as(DType::int32), arg_as(DType::int64)) << name_of(dtype) << " x " << width;
    }
  }
}

TEST(Matmul, KeepsTheLargestEntriesOrThoseOfAMask) {
  const SparseTensor a = sparse(Array::of({1, 2, 0, 0, 1, -1}).reshape({2, 3}));
  const SparseTensor b = sparse(Array::of({4, 0, 2, 0, 2, 1, 3, 2, 0}).reshape({3, 3}));
  EXPECT_EQ(elements(matmul(a, b).to_dense()), (Numbers{4, 4, 4, -3, 0, 1}));
  EXPECT_EQ(elements(matmul_largest(a, b, {.top_k = 2}).to_dense()), (Numbers{4, 4, 0, -3, 0, 1}));
  EXPECT_EQ(elements(matmul_largest(a, b, {.threshold = 1}).values()), (Numbers{4, 4, 4}));
  EXPECT_EQ(elements(matmul_masked(a, b, a).values()), (Numbers{4, 4, 0, 1}));
}

TEST(Matmul, MayWriteOverItsOperand) {
  const Array x = counting({2, 2});
  matmul(coo(Array::of({0, 1, 1, 0}).reshape({2, 2}), Array::of({1.0, 1.0})), x, {.out = x});
  EXPECT_EQ(elements(x), (Numbers{2, 3, 0, 1}));
}

TEST(Matmul, GivesTheSameBitsInAnyTaskOrder) {
  std::mt19937_64 engine{0};
  const Array dense = random_integers(engine, {30, 5000}, -1, 1);
  dense.narrow(0, 3, 20).narrow(1, 0, 4900).assign(Array::of({0}));
  const SparseTensor a = sparse(dense);
  // Too large for float32 to add exactly, so the order of a sum shows.
  const Array x = random_integers(engine, {5000, 35}, 1, 1 << 24, DType::float32);
  const Numbers expected = elements(matmul(a, x));
  for (const int threads : {1, 2, 3, 8, 64}) {
    const ShuffledTasks executor{threads};
    EXPECT_EQ(elements(matmul(a, x)), expected);
  }
}

}  // namespace
}  // namespace sprat::testing
