#pragma once

#include <cstdint>
#include <string_view>

#include "core/call.hpp"
#include "core/element.hpp"

namespace sprat {

/// An index dtype that the caller chose is one, and can hold `largest`.
void expect_index_dtype(const Call& call, std::string_view argument, DType dtype,
                        std::int64_t largest);

}  // namespace sprat
