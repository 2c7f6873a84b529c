// The sinks of program.hpp, by the interpreter alone.
#pragma once

#include "kernels/edge_program/program.hpp"

namespace sprat::kernels {

struct Sink {
  enum class Kind : std::uint8_t { store, sum_features, dot_products, weighted_sums, reduce };

  Kind kind;
  const Array& out;
  Indices offsets = {};
  Reduce reduce = Reduce::sum;
  const Array* initial = nullptr;
  const Array* factor = nullptr;  ///< The rows of dot products, or the weights of sums.
};

void interpret(const EdgeProgram& program, const Sink& sink);

}  // namespace sprat::kernels
