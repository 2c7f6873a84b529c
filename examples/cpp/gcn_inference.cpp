// Prints each node's class under a trained graph convolutional network.
//
//   gcn_inference GRAPH FEATURES WEIGHTS1 BIAS1 [WEIGHTS2 BIAS2 ...]
//
// The graph is an edge list or Matrix Market, with a row for each target and no self-loops, and the
// rest are Matrix Market. `model/` has a small set, and `../gcn.py --save` writes one for Cora.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <span>
#include <sprat/sprat.hpp>
#include <variant>

namespace {

const sprat::LoadOptions kAsFloats{.dtype = sprat::DType::float32};

sprat::Array load_dense(const char* path) {
  const auto loaded = sprat::load_any(path, kAsFloats);
  const auto* sparse = std::get_if<sprat::SparseTensor>(&loaded);
  return sparse != nullptr ? sparse->to_dense() : std::get<sprat::Array>(loaded);
}

// With self-loops, and each entry divided by the square roots of the degrees of its two ends.
sprat::SparseTensor normalised(const sprat::SparseTensor& graph) {
  const std::int64_t nodes = graph.size(0);
  const auto looped = sprat::add(graph, sprat::eye(nodes));
  const auto scale = sprat::sum(looped, {.dim = sprat::Dims{1}});
  for (float& degree : std::span{scale.mutable_data<float>(), static_cast<std::size_t>(nodes)}) {
    degree = 1 / std::sqrt(degree);
  }
  return sprat::mul(sprat::mul(looped, scale), scale.reshape({nodes, 1}));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 5 || argc % 2 == 0) {
    std::cerr << "usage: gcn_inference GRAPH FEATURES WEIGHTS1 BIAS1 [WEIGHTS2 BIAS2 ...]\n";
    return 2;
  }
  const auto graph = normalised(sprat::load(argv[1], kAsFloats));
  auto hidden = sprat::load(argv[2], kAsFloats);
  sprat::Array scores;
  for (int i = 3; i < argc; i += 2) {
    if (i > 3) hidden = sprat::relu(sprat::sparse(scores)).drop_zeros();
    scores =
        sprat::addmm(load_dense(argv[i + 1]), graph, sprat::matmul(hidden, load_dense(argv[i])));
  }

  const std::int64_t classes = scores.size(1);
  for (std::int64_t node = 0; node < scores.size(0); ++node) {
    const float* row = scores.data<float>() + node * classes;
    std::cout << std::max_element(row, row + classes) - row << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
