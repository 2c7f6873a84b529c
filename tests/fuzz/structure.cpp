// Any shapes and indices are refused by the checks, or else are safe for the engines behind them.
#include <limits>
#include <optional>

#include "choices.hpp"

namespace sprat::fuzz {
namespace {

constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();

// Mostly small. The large ones are too large to allocate, so that none takes the fuzzer's memory.
std::int64_t number(Choices& choose) {
  const int small = choose.below(256);
  return small < 240 ? small % 8
                     : choose.one_of<std::int64_t>({-1, -kMost - 1, kMost, kMost / 2, 1LL << 40});
}

Dims sizes(Choices& choose, int most_dims, bool are_small = true) {
  Dims shape;
  for (int dims = choose.below(most_dims + 1); dims > 0; --dims) {
    shape.push_back(are_small ? choose.below(7) : number(choose));
  }
  return shape;
}

Array integers(Choices& choose, const Dims& shape) {
  const Array array = Array::empty(shape, DType::int64);
  std::generate_n(array.mutable_data<std::int64_t>(), array.numel(),
                  [&] { return number(choose); });
  return array.astype(choose.one_of({DType::int64, DType::int32}));
}

Array ones(Choices& choose, const Dims& shape) {
  return Array::full(shape, 1, choose.one_of({DType::float32, DType::int64, DType::float16}));
}

SparseTensor construct(Choices& choose) {
  const auto layout = static_cast<Layout>(choose.below(5));
  const auto shape = choose.flag() ? std::optional{sizes(choose, 4, false)} : std::nullopt;
  const Array indices = integers(choose, sizes(choose, 3));
  const Array values = ones(choose, sizes(choose, 4));
  if (layout == Layout::coo) return coo(indices, values, {.shape = shape});
  const Array indptr = integers(choose, sizes(choose, 3));
  return compressed(layout, indptr, indices, values,
                    {.shape = shape, .canonicalize = choose.flag()});
}

Subscript any_subscript(Choices& choose) {
  switch (choose.below(5)) {
    case 0: return number(choose);
    case 1: return Slice{number(choose), number(choose), number(choose)};
    case 2: return integers(choose, sizes(choose, 2));
    case 3: return NewAxis{};
    default: return Ellipsis{};
  }
}

SparseTensor derive(Choices& choose, const SparseTensor& a) {
  const int dim = choose.below(6) - 2;
  const auto or_same = [&](const std::variant<SparseTensor, Array>& result) {
    return std::holds_alternative<Array>(result) ? a : std::get<SparseTensor>(result);
  };
  switch (choose.below(14)) {
    case 0: return a.to(static_cast<Layout>(choose.below(5)));
    case 1: return a.to(Layout::bsr, Blocksize{number(choose), number(choose)});
    case 2: return a.transpose(dim, choose.below(4));
    case 3: return a.select(dim, number(choose));
    case 4: return or_same(subscript(a, {any_subscript(choose), any_subscript(choose)}));
    case 5: return index_select(a, dim, integers(choose, {choose.below(4)}));
    case 6: return choose.flag() ? cat({a, a}, dim) : stack({a, a}, dim);
    case 7: return block_diag({a, a});
    case 8: return a + a.T();
    case 9: return a * a.T();
    case 10: return matmul(a, a.T());
    case 11: return or_same(reduce_stored(a, Reduce::max, {.dim = Dims{dim}}));
    case 12: return softmax(a, dim);
    default: return a.copy().resize_(sizes(choose, 4, false));
  }
}

void try_tensor(Choices& choose) {
  SparseTensor a = construct(choose);
  require_valid(a);
  for (int step = 0; step < 2; ++step) {
    a = derive(choose, a);
    require_valid(a);
  }
  matmul(a, ones(choose, sizes(choose, 3)), {.reduce = static_cast<Reduce>(choose.below(5))});
}

void try_index(Choices& choose) {
  const int dim = choose.below(6) - 2;
  const auto reduce = static_cast<Reduce>(choose.below(5));
  const Array x = ones(choose, sizes(choose, 3));
  const Array index = integers(choose, sizes(choose, 3));
  switch (choose.below(8)) {
    case 0: gather(x, dim, index); break;
    case 1: index_select(x, dim, index); break;
    case 2: scatter_reduce(x, dim, index, ones(choose, sizes(choose, 3)), reduce); break;
    case 3: aggregate(x, index, {.reduce = reduce, .size = number(choose), .dim = dim}); break;
    case 4: group_softmax(x, Groups::from_indptr(index), {.dim = dim}); break;
    case 5: propagate(x, Edges{index, integers(choose, index.shape())}, {.reduce = reduce}); break;
    case 6: edge_dot(x, x, Edges{index, integers(choose, index.shape())}); break;
    default: indices_to_indptr(index, number(choose)); break;
  }
}

}  // namespace
}  // namespace sprat::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sprat::fuzz;
  Choices choose{{data, size}};
  accepted([&] { choose.below(4) == 0 ? try_index(choose) : try_tensor(choose); });
  return 0;
}
