// The engine's whole interface, against a serial loop. The inputs are small whole numbers, so every
// order of summation gives the same answer, and results are compared exactly.
#include "kernels/spmm/spmm.hpp"

#include <cmath>

#include "dense/rows.hpp"
#include "testing.hpp"

namespace sprat::testing {
namespace {

enum class Initial : std::uint8_t { none, included, only_if_empty, in_place };

struct Problem {
  DType dtype;
  Reduce reduce;
  std::int64_t heads;
  std::int64_t head_width;
  Initial initial;
  double alpha = 1;
  double beta = 1;
};

double combine(Reduce reduce, double a, double b) {
  if (reduce == Reduce::max) return std::max(a, b);
  if (reduce == Reduce::min) return std::min(a, b);
  return reduce == Reduce::prod ? a * b : a + b;
}

double expected_from(const Problem& problem, Numbers terms, double initial) {
  if (problem.initial == Initial::only_if_empty && terms.empty()) return initial;
  for (double& term : terms) term *= problem.alpha;
  if (problem.initial == Initial::included || problem.initial == Initial::in_place) {
    terms.push_back(problem.beta * initial);
  }
  if (terms.empty()) return problem.reduce == Reduce::prod ? 1 : 0;
  double total = terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) total = combine(problem.reduce, total, terms[i]);
  if (problem.reduce != Reduce::mean) return total;
  total /= static_cast<double>(terms.size());
  if (problem.dtype == DType::int32) return std::floor(total);
  return problem.dtype == DType::float64 ? total : static_cast<float>(total);
}

void expect_right(const Problem& problem, const Array& offsets) {
  constexpr std::int64_t kSlabs = 2;
  constexpr std::int64_t kRows = 11;
  const kernels::Indices bounds = offsets;
  const std::int64_t groups = bounds.size() - 1;
  const std::int64_t entries = bounds[groups];
  const std::int64_t width = problem.heads * problem.head_width;
  const std::int64_t most = problem.reduce == Reduce::prod ? 1 : 3;

  std::mt19937_64 engine{static_cast<std::uint64_t>(width)};
  const Array sources = random_integers(engine, {entries}, 0, kRows - 1, DType::int32);
  const Array ids = random_integers(engine, {entries}, 0, 4);
  const Array weights = random_integers(engine, {5, problem.heads}, -most, most, problem.dtype);
  const Array x = random_integers(engine, {kSlabs, kRows, width}, -most, most, problem.dtype);
  const Array initial = random_integers(engine, {kSlabs, groups, width}, -9, 9, problem.dtype);
  const Array out = initial.copy();

  kernels::Epilogue epilogue{.include_initial = problem.initial != Initial::only_if_empty,
                             .alpha = problem.alpha,
                             .beta = problem.beta};
  if (problem.initial != Initial::none) {
    epilogue.initial = Folded{problem.initial == Initial::in_place ? out : initial, 1}.rows();
  }
  kernels::spmm({.dtype = problem.dtype,
                 .reduce = problem.reduce,
                 .slabs = kSlabs,
                 .groups = groups,
                 .width = width,
                 .offsets = offsets,
                 .sources = sources,
                 .ids = ids,
                 .weights = {weights.data(), problem.heads, 1, problem.heads},
                 .x = Folded{x, 1}.rows(),
                 .x_rows = kRows,
                 .epilogue = epilogue,
                 .out = Folded{out, 1}.mutable_rows()});

  const Numbers all_weights = elements(weights);
  const Numbers all_x = elements(x);
  const auto* source = sources.data<std::int32_t>();
  const auto* id = ids.data<std::int64_t>();
  const Array expected = initial.copy(DType::float64);
  auto* result = expected.mutable_data<double>();
  for (std::int64_t i = 0; i < kSlabs * groups * width; ++i) {
    const std::int64_t column = i % width;
    const std::int64_t group = i / width % groups;
    const double* weight = all_weights.data() + column / problem.head_width;
    const double* value = all_x.data() + i / width / groups * kRows * width + column;
    Numbers terms;
    for (std::int64_t p = bounds[group], end = bounds[group + 1]; p < end; ++p) {
      terms.push_back(weight[id[p] * problem.heads] * value[source[p] * width]);
    }
    result[i] = expected_from(problem, std::move(terms), result[i]);
  }
  ASSERT_EQ(elements(out), elements(expected.astype(problem.dtype)))
      << name_of(problem.dtype) << " " << name_of(problem.reduce) << ", width " << width;
}

constexpr std::array kDTypes{DType::float32, DType::float64, DType::float16, DType::bfloat16,
                             DType::int32};
constexpr std::array kReductions{Reduce::sum, Reduce::mean, Reduce::prod, Reduce::max, Reduce::min};
constexpr std::array kInitials{Initial::none, Initial::included, Initial::only_if_empty,
                               Initial::in_place};

TEST(Spmm, JoinsInitialRowsWithHeadsAtAnyWidth) {
  const Array offsets = Array::of({2, 2, 3, 8, 8, 27});
  for (const DType dtype : kDTypes) {
    for (const Reduce reduce : kReductions) {
      for (const Initial initial : kInitials) {
        for (const std::int64_t width : {1, 3, 7, 13, 16, 41, 150}) {
          expect_right({dtype, reduce, 1 + width % 3, width, initial}, offsets);
        }
      }
    }
  }
}

TEST(Spmm, MergesLongGroupsWhicheverPieceFinishesLast) {
  const ShuffledTasks executor{8};
  const Array offsets = Array::of({5, 2053, 2053, 2060, 9000, 9001});
  for (const DType dtype : kDTypes) {
    for (const Reduce reduce : kReductions)
      expect_right({dtype, reduce, 2, 5, Initial::in_place}, offsets);
  }
  EXPECT_GT(executor.tasks_run(), 0);
}

TEST(Spmm, ScalesASumAndItsInitialRowBeforeRounding) {
  const Array offsets = Array::of({0, 0, 3, 2500});
  for (const DType dtype : kDTypes) {
    expect_right({dtype, Reduce::sum, 1, 19, Initial::included, 3, -2}, offsets);
    expect_right({dtype, Reduce::sum, 1, 19, Initial::none, 3}, offsets);
  }
}

}  // namespace
}  // namespace sprat::testing
