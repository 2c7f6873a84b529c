#include "testing.hpp"

namespace sprat::testing {
namespace {

Numbers of(const std::optional<Array>& gradient) { return elements(gradient.value_or(Array{})); }

TEST(Spread, GivesZerosToEntriesInNoGroup) {
  const Groups groups = Groups::from_indptr(Array::of({1, 3, 4}));
  EXPECT_EQ(elements(spread(Array::of({5, 7}), groups, {.entries = 5})), (Numbers{0, 5, 5, 7, 0}));
}

TEST(Gradients, NameAnOperandOfTheWrongShape) {
  using Error = std::invalid_argument;
  const Edges edges{Array::of({0, 1}), Array::of({1, 1})};
  const Array x = counting({2, 3});
  EXPECT_EQ(thrown<Error>([&] { spread(x, Groups{Array::of({0, 1, 1})}, {.entries = 2}); }),
            "spread: there are 2 entries, but the groups reach 3");
  EXPECT_EQ(thrown<Error>([&] { propagate_backward(counting({2, 4}), x, edges); }),
            "propagate_backward: grad has shape (2, 4), but the result has shape (2, 3)");
  EXPECT_EQ(thrown<Error>([&] {
              propagate_backward(x, x, edges, {.reduce = Reduce::max, .arg = Array::of({0, 1})});
            }),
            "propagate_backward: arg has shape (2,), but the result has shape (2, 3)");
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

// Every row of `a` has three entries. The first is in column 0, which is long enough to be cut.
class BackwardTiles : public ::testing::TestWithParam<std::int64_t> {
 protected:
  static constexpr std::size_t kRows = 1030;
  static constexpr std::size_t kEach = 3;

  void expect_right(Reduce reduce, Ties ties) const {
    const auto [of_a, of_b] = by_definition(reduce, ties);
    for (const DType dtype : {DType::float32, DType::float64}) {
      for (const Layout layout : {Layout::csr, Layout::csc}) {
        const SparseTensor a = csr(indptr_, columns_, values_.astype(dtype)).to(layout);
        const MatmulGradients found = matmul_backward(grad_.astype(dtype), a, b_.astype(dtype),
                                                      {.reduce = reduce, .ties = ties});
        EXPECT_EQ(elements(found.a.value_or(a).to(Layout::csr).values()), of_a);
        EXPECT_EQ(of(found.b), of_b);
      }
    }
  }

 private:
  template <class Element>
  static Array tabulated(std::size_t size, const Element& element) {
    const Array array = Array::empty({static_cast<std::int64_t>(size)}, DType::int64);
    for (std::size_t i = 0; i < size; ++i)
      array.mutable_data<std::int64_t>()[i] = static_cast<std::int64_t>(element(i));
    return array;
  }

  static std::size_t column_of(std::size_t p) { return p % kEach * (1 + p / kEach % 5); }

  static Array sixfold(const Array& array) {
    const auto once = elements<std::int64_t>(array);
    return tabulated(once.size(), [&](std::size_t i) { return 6 * once[i]; })
        .reshape(array.shape());
  }

  std::pair<Numbers, Numbers> by_definition(Reduce reduce, Ties ties) const {
    const Numbers a = elements(values_);
    const Numbers b = elements(b_);
    const Numbers grad = elements(grad_);
    const std::size_t width = grad.size() / kRows;
    const double sign = reduce == Reduce::sum ? 0 : (reduce == Reduce::max ? 1 : -1);
    Numbers of_a(a.size());
    Numbers of_b(b.size());
    for (std::size_t i = 0; i < grad.size(); ++i) {
      const std::size_t first = i / width * kEach;
      const auto in_b = [&](std::size_t k) { return column_of(first + k) * width + i % width; };
      double terms[kEach];
      for (std::size_t k = 0; k < kEach; ++k) terms[k] = sign * a[first + k] * b[in_b(k)];
      const double* best = std::max_element(terms, terms + kEach);
      const auto tied = static_cast<double>(std::count(terms, terms + kEach, *best));
      for (std::size_t k = 0; k < kEach; ++k) {
        const bool takes_all = reduce == Reduce::sum || (ties == Ties::first && terms + k == best);
        const bool shares = ties == Ties::share && terms[k] == *best;
        const double share = takes_all ? grad[i] : (shares ? grad[i] / tied : 0);
        of_a[first + k] += share * b[in_b(k)];
        of_b[in_b(k)] += share * a[first + k];
      }
    }
    return {of_a, of_b};
  }

  std::mt19937_64 engine_{0};
  Array indptr_ = tabulated(kRows + 1, [](std::size_t row) { return row * kEach; });
  Array columns_ = tabulated(kRows * kEach, column_of);
  Array values_ = random_integers(engine_, {kRows * kEach}, -2, 2);
  Array b_ = random_integers(engine_, {11, GetParam()}, -2, 2);
  // So that the shares of two or three ties are whole.
  Array grad_ = sixfold(random_integers(engine_, {kRows, GetParam()}, -9, 9));
};

TEST_P(BackwardTiles, GiveTheGradientsByDefinition) {
  expect_right(Reduce::sum, Ties::first);
  expect_right(Reduce::max, Ties::first);
  expect_right(Reduce::min, Ties::share);
}

// 255 columns take a tile of every width. A sum takes one pass only at multiples of 16.
INSTANTIATE_TEST_SUITE_P(Widths, BackwardTiles, ::testing::Values(240, 255));

}  // namespace
}  // namespace sprat::testing
