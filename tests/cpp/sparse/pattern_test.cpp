#include "sparse/format/pattern.hpp"

#include "testing.hpp"

namespace sprat::testing {
namespace {

SparseTensor example() {
  return csr(Array::of({0, 2, 3}), Array::of({0, 2, 1}), Array::of({1.0, 2.0, 3.0}));
}

TEST(Csr, InfersTheSmallestShape) {
  EXPECT_EQ(example().shape(), (Dims{2, 3}));
  EXPECT_EQ(elements(example().to_dense()), (Numbers{1, 0, 2, 0, 3, 0}));
}

TEST(Csr, NamesThePlaceOfABadIndex) {
  EXPECT_EQ(thrown<std::invalid_argument>([] {
              csr(Array::of({0, 1, 2}), Array::of({0, 3}), counting({2}), {.shape = Dims{2, 3}});
            }),
            "csr: indices[1] = 3, in row 1, is out of range for 3 columns");
}

TEST(Pattern, KeepsItsTransposeForEveryTensorThatSharesIt) {
  const SparseTensor a = example();
  const SparseTensor transposed = a.T();
  const Arrangement& kept = transposed.pattern().arranged(Layout::csr);
  EXPECT_EQ(elements(kept.indptr), (Numbers{0, 1, 2, 3}));
  EXPECT_EQ(elements(kept.values_from(a.values())), (Numbers{1, 3, 2}));
  EXPECT_EQ(&a.astype(DType::float32).T().pattern().arranged(Layout::csr), &kept);
}

TEST(Pattern, ConvertsBatchesOfBlocksWithDenseDimensions) {
  const SparseTensor a = compressed(Layout::bsc, Array::of({0, 1, 1, 1, 2}), Array::of({0, 0}),
                                    counting({2, 2, 1, 2}), {.shape = Dims{2, 2, 2, 2}});
  const Numbers dense{0, 1, 0, 0, 2, 3, 0, 0, 0, 0, 4, 5, 0, 0, 6, 7};
  for (const Layout layout : {Layout::bsc, Layout::csr, Layout::csc, Layout::coo}) {
    a.to(layout).validate();
    EXPECT_EQ(elements(a.to(layout).to_dense()), dense);
  }
}

TEST(Pattern, SurvivesARoundTripInAnyTaskOrder) {
  std::mt19937_64 engine{0};
  const Array dense = random_integers(engine, {3, 200, 300}, -1, 1);
  const ShuffledTasks executor{8};
  const SparseTensor a = sparse(dense).to(Layout::csc).to(Layout::coo).to(Layout::csr);
  a.validate();
  EXPECT_EQ(elements(a.to_dense()), elements(dense));
}

}  // namespace
}  // namespace sprat::testing
