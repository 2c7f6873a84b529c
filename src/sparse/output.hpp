#pragma once

#include "core/call.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

/// Hands a fresh result to a sparse `out`, if there is one, and returns what the caller is to get.
/// An `out` on the result's pattern is written in place, and any other takes that pattern.
SparseTensor deliver(const Call& call, const SparseTensor& result, SparseTensor* out);

}  // namespace sprat
