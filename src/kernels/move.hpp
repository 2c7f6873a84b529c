// The move engine: copies and casts of strided elements, and copies of chosen rows.
#pragma once

#include <cstdint>

#include "kernels/views.hpp"
#include "sprat/array.hpp"

namespace sprat::kernels {

/// Casts `from` into `to`, which has the same shape and overlaps neither `from` nor itself.
void copy_elements(const Array& from, const Array& to);

/// `to[i] = from[rows[i]]`, for rows of `row_bytes`.
void take_rows(ConstRows from, Indices rows, Rows to, std::int64_t row_bytes);

/// `to[rows[i]] = from[i]`, where no row is named twice.
void put_rows(ConstRows from, Indices rows, Rows to, std::int64_t row_bytes);

}  // namespace sprat::kernels
