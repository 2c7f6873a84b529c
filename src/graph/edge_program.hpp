// The sinks of an edge program that anyone may have written. Each checks it, and `out`.
#pragma once

#include <string_view>

#include "core/call.hpp"
#include "kernels/edge_program/program.hpp"

namespace sprat {

/// The step of an opcode's name, or a unary operation's.
kernels::Step step_named(std::string_view name, std::vector<std::size_t> inputs);

kernels::Engine store_edges(const Call& call, const kernels::EdgeProgram& program,
                            const Array& out);
kernels::Engine sum_features(const Call& call, const kernels::EdgeProgram& program,
                             const Array& out);
kernels::Engine dot_products(const Call& call, const kernels::EdgeProgram& program,
                             const Array& rows, const Array& out);
kernels::Engine weighted_sums(const Call& call, const kernels::EdgeProgram& program,
                              const Array& weights, const Array& out);
kernels::Engine reduce_edges(const Call& call, const kernels::EdgeProgram& program,
                             const Array& indptr, Reduce reduce, const Array& out,
                             const std::optional<Array>& initial = {});

}  // namespace sprat
