// Each node's largest neighbouring feature, from a graph in a Matrix Market file.
#include <iostream>
#include <numeric>
#include <sprat/sprat.hpp>
#include <vector>

int main(int argc, char** argv) try {
  const char* path = argc > 1 ? argv[1] : "graph.mtx";
  const auto a = sprat::load(path, {.dtype = sprat::DType::float32});

  std::vector<float> features(static_cast<std::size_t>(a.size(1)) * 64);
  std::iota(features.begin(), features.end(), 0.0F);
  const auto x = sprat::Array::view(features.data(), {a.size(1), 64});  // borrowed, no copy

  const auto y = sprat::matmul(a, x, {.reduce = sprat::Reduce::max});
  std::cout << "y[0, 0] = " << y.at<float>({0, 0}) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
