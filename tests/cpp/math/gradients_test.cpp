#include "testing.hpp"

namespace sprat::testing {
namespace {

Numbers of(const std::optional<Array>& gradient) { return elements(gradient.value_or(Array{})); }

TEST(Spread, GivesZerosToEntriesInNoGroup) {
  const Groups groups = Groups::from_indptr(Array::of({1, 3, 4}));
  EXPECT_EQ(elements(spread(Array::of({5, 7}), groups, {.entries = 5})), (Numbers{0, 5, 5, 7, 0}));
}

TEST(PropagateBackward, ServesEveryReduction) {
  // Node 0 gets 2 * 3 and 3 * 2, which tie, and node 1 gets 5 * 2.
  const Edges edges{Array::of({0, 1, 1}), Array::of({0, 0, 1})};
  const auto expect = [&](Reduce reduce, Ties ties, const Numbers& of_x, const Numbers& of_weight) {
    const PropagateGradients gradients =
        propagate_backward(Array::of({1.0, 10.0}), Array::of({3.0, 2.0}), edges,
                           {.reduce = reduce, .weight = Array::of({2.0, 3.0, 5.0}), .ties = ties});
    EXPECT_EQ(of(gradients.x), of_x);
    EXPECT_EQ(of(gradients.weight), of_weight);
  };
  expect(Reduce::sum, Ties::first, {2, 53}, {3, 2, 20});
  expect(Reduce::mean, Ties::first, {1, 51.5}, {1.5, 1, 20});
  expect(Reduce::prod, Ties::first, {12, 68}, {18, 12, 20});
  expect(Reduce::max, Ties::first, {2, 50}, {3, 0, 20});
  expect(Reduce::min, Ties::share, {1, 51.5}, {1.5, 1, 20});
}

TEST(PropagateBackward, HasTheSameBitsInAnyTaskOrder) {
  std::mt19937_64 engine{0};
  const Edges edges{random_integers(engine, {20000}, 0, 499),
                    random_integers(engine, {20000}, 0, 499)};
  const Array x = random_integers(engine, {500, 21}, -9, 9, DType::float32);
  const auto run = [&](Ties ties) {
    return of(propagate_backward(x, x, edges, {.reduce = Reduce::max, .ties = ties}).x);
  };
  const Numbers first = run(Ties::first);
  const Numbers shared = run(Ties::share);
  const ShuffledTasks executor{8};
  EXPECT_EQ(run(Ties::first), first);
  EXPECT_EQ(run(Ties::share), shared);
  EXPECT_GT(executor.tasks_run(), 0);
}

}  // namespace
}  // namespace sprat::testing
