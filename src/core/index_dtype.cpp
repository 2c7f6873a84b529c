#include "core/index_dtype.hpp"

#include <limits>

#include "core/thresholds.hpp"

namespace sprat {

DType index_dtype_for(std::int64_t largest) noexcept {
  return reaches(largest, "wide_index") ? DType::int64 : DType::int32;
}

void expect_index_dtype(const Call& call, std::string_view argument, DType dtype,
                        std::int64_t largest) {
  if (dtype != DType::int32 && dtype != DType::int64) {
    call.fail<DTypeError>(argument, " must be int32 or int64, not ", dtype);
  }
  if (dtype == DType::int32 && largest > std::numeric_limits<std::int32_t>::max())
    call.fail(argument, " is int32, but must hold ", largest);
}

}  // namespace sprat
