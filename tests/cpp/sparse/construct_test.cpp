#include <utility>

#include "testing.hpp"

namespace sprat::testing {
namespace {

SparseBuilder two_by_three(std::initializer_list<std::int32_t> indices) {
  SparseBuilder builder{{2, 3}, 3, {.dtype = DType::float64}};
  builder.indptr().assign(Array::of({0, 2, 3}));
  builder.indices().assign(Array::of(indices));
  builder.values().assign(Array::of({1, 2, 3}));
  return builder;
}

TEST(SparseBuilder, HandsOverItsArraysWithoutACopy) {
  SparseBuilder builder = two_by_three({0, 2, 1});
  const void* indices = builder.indices().data();
  const SparseTensor a = std::move(builder).finish();
  EXPECT_EQ(a.indices().data(), indices);
  EXPECT_EQ(elements(a.to_dense()), (Numbers{1, 0, 2, 0, 3, 0}));
}

TEST(SparseBuilder, CopiesIndicesThatCouldStillBeWritten) {
  SparseBuilder builder = two_by_three({0, 2, 1});
  const Array kept = builder.indices();
  const SparseTensor a = std::move(builder).finish();
  kept.assign(Array::of({99}));
  EXPECT_EQ(elements(a.indices()), (Numbers{0, 2, 1}));
}

TEST(SparseBuilder, ChecksWhenItFinishes) {
  EXPECT_EQ(thrown<std::invalid_argument>([] { two_by_three({0, 3, 1}).finish(); }),
            "csr: indices[1] = 3, in row 0, is out of range for 3 columns");
  EXPECT_EQ(elements(two_by_three({2, 2, 1}).finish({.canonicalize = true}).values()),
            (Numbers{3, 3}));
}

TEST(SparseBuilder, BuildsHybridCoo) {
  const auto finished = [](std::int32_t last) {
    SparseBuilder builder{{3, 2}, 2, {.layout = Layout::coo, .dense_dim = 1}};
    builder.indices().assign(Array::of({2, last}));
    builder.values().assign(counting({2, 2}));
    return std::move(builder).finish();
  };
  EXPECT_EQ(elements(finished(0).to_dense()), (Numbers{2, 3, 0, 0, 0, 1}));
  EXPECT_THROW(finished(3), std::invalid_argument);
}

TEST(Sparse, KeepsComplex32InEveryLayout) {
  const Array dense = counting({4, 6}).astype(DType::complex32);
  SparseTensor a = sparse(dense, {.blocksize = Blocksize{2, 3}});
  for (const Layout layout : {Layout::bsc, Layout::csc, Layout::coo, Layout::csr}) {
    a = a.to(layout);
    a.validate();
    EXPECT_EQ(a.dtype(), DType::complex32);
    EXPECT_EQ(elements(a.to_dense()), elements(dense));
  }
  EXPECT_EQ(a.drop_zeros().nnz(), 23);
}

TEST(InPlace, AChangeOfPatternLeavesOtherTensorsAlone) {
  SparseTensor a = eye(3);
  const SparseTensor before = a;
  a.resize_({2, 4}).fill_(7);
  EXPECT_EQ(elements(a.to_dense()), (Numbers{7, 0, 0, 0, 0, 7, 0, 0}));
  EXPECT_EQ(elements(before.values()), (Numbers{1, 1, 1}));
}

}  // namespace
}  // namespace sprat::testing
