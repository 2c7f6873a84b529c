// Taking part of a tensor without changing the order within its lines.
#pragma once

#include "core/parallel.hpp"
#include "sparse/format/pattern.hpp"

namespace sprat {

/// A compressed tensor of `geometry`, whose lines are copies of those that `lines` names in `a`.
SparseTensor take_lines(const SparseTensor& a, const Geometry& geometry, kernels::Indices lines);

/// The same for a run of lines, as a view.
SparseTensor narrow_lines(const SparseTensor& a, const Geometry& geometry, Range lines);

/// A copy of the canonical `a` with only the entries, or blocks, at the rising `positions`.
SparseTensor keep_entries(const SparseTensor& a, kernels::Indices positions);

}  // namespace sprat
