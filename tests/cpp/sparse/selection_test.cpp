#include <variant>

#include "testing.hpp"

namespace sprat::testing {
namespace {

Numbers picked(const SparseTensor& a, const std::vector<Subscript>& subscripts) {
  const auto part = subscript(a, subscripts);
  const auto* tensor = std::get_if<SparseTensor>(&part);
  if (tensor != nullptr) tensor->validate();
  return elements(tensor != nullptr ? tensor->to_dense() : std::get<Array>(part));
}

std::vector<SparseTensor> in_every_layout(const Array& dense) {
  const SparseTensor blocks = sparse(dense, {.blocksize = Blocksize{2, 3}});
  return {blocks, blocks.to(Layout::bsc), sparse(dense), sparse(dense, {.layout = Layout::csc}),
          sparse(dense, {.layout = Layout::coo})};
}

TEST(Subscript, TakesPositionsSlicesAndArrays) {
  for (const SparseTensor& a : in_every_layout(counting({2, 2, 3}))) {
    EXPECT_EQ(picked(a, {1, -1, 2}), (Numbers{11}));
    EXPECT_EQ(picked(a, {Ellipsis{}, Slice{.step = -2}}), (Numbers{2, 0, 5, 3, 8, 6, 11, 9}));
    EXPECT_EQ(picked(a, {0, Array::of({1, 0}), Array::of({2, 1})}), (Numbers{5, 1}));
    EXPECT_EQ(picked(a, {Array::of({false, true}), NewAxis{}, 0}), (Numbers{6, 7, 8}));
    EXPECT_EQ(picked(a, {Array::of({1, 0}), Slice{}, Array::of({0, 2})}), (Numbers{6, 9, 2, 5}));
    EXPECT_EQ(elements(a.diagonal(1)), (Numbers{1, 5, 7, 11}));
  }
}

TEST(Cat, UndoesASplitAlongAnyDimensionInAnyTaskOrder) {
  std::mt19937_64 engine{0};
  const Array dense = random_integers(engine, {6, 120, 180}, -1, 1);
  const ShuffledTasks executor{8};
  for (const SparseTensor& a : in_every_layout(dense)) {
    std::vector<Subscript> before;
    for (int dim = 0; dim < 3; ++dim, before.emplace_back(Slice{})) {
      const auto part = [&](Slice slice) {
        std::vector<Subscript> subscripts = before;
        subscripts.emplace_back(slice);
        return std::get<SparseTensor>(subscript(a, subscripts));
      };
      const SparseTensor joined = cat({part({.stop = 5}), part({.start = 5})}, dim);
      joined.validate();
      EXPECT_EQ(elements(joined.to_dense()), elements(dense));
    }
  }
}

TEST(Stack, MakesABatchWhoseMembersAreViews) {
  const SparseTensor batch = stack({eye(2), zeros({2, 2}), block_diag({eye(1), eye(1)})});
  batch.select(0, 2).fill_(5);
  EXPECT_EQ(elements(batch.values()), (Numbers{1, 1, 5, 5}));
}

}  // namespace
}  // namespace sprat::testing
