#pragma once

#include <cstdint>

#include "sprat/dtype.hpp"

namespace sprat::kernels {

/// Casts `count` elements that are evenly spaced. The steps are in elements.
using CastRun = void (*)(const void* from, std::int64_t from_step, void* to, std::int64_t to_step,
                         std::int64_t count);

CastRun cast_run(DType from, DType to);

}  // namespace sprat::kernels
