#pragma once

#include <cstdint>
#include <string_view>

#include "core/call.hpp"
#include "core/element.hpp"

namespace sprat {

/// An index dtype that the caller chose is one, and can hold `largest`.
inline void expect_index_dtype(const Call& call, std::string_view argument, DType dtype,
                               std::int64_t largest) {
  if (dtype != DType::int32 && dtype != DType::int64) {
    call.fail<DTypeError>(argument, " must be int32 or int64, not ", dtype);
  }
  if (dtype < index_dtype_for(largest)) call.fail(argument, " is int32, but must hold ", largest);
}

}  // namespace sprat
