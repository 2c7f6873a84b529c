// The move engine, for strided elements.
#pragma once

#include "kernels/views.hpp"
#include "sprat/array.hpp"

namespace sprat::kernels {

/// Casts `from` into `to`, which has the same shape and does not overlap itself. It overlaps `from`
/// only by being the very same view, and then nothing is done.
void copy_elements(const Array& from, const Array& to);

/// `to[..., i, ...] = from[..., index[..., i, ...], ...]`, where `to` has the shape of `index`.
void gather_elements(const Array& from, int dim, const StridedIndex& index, const Array& to);

}  // namespace sprat::kernels
