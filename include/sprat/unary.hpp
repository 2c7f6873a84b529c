// Functions of one value that keep 0 at 0, and so apply to a sparse tensor's stored values alone.
#pragma once

#include <cstdint>
#include <string_view>

// clang-format off
/// Calls `X(name)` for each. They mean what PyTorch's functions of those names do.
#define SPRAT_UNARY_OPERATIONS(X)                                                                 \
  X(abs) X(angle) X(asin) X(asinh) X(atan) X(atanh) X(ceil) X(conj) X(deg2rad) X(erf) X(erfinv)   \
  X(expm1) X(floor) X(frac) X(isinf) X(isnan) X(isneginf) X(isposinf) X(log1p) X(neg) X(rad2deg)  \
  X(relu) X(round) X(sgn) X(sign) X(signbit) X(sin) X(sinh) X(sqrt) X(tan) X(tanh) X(trunc)
// clang-format on

namespace sprat {

enum class Unary : std::uint8_t {
#define SPRAT_ENUMERATOR(name) name,
  SPRAT_UNARY_OPERATIONS(SPRAT_ENUMERATOR)
#undef SPRAT_ENUMERATOR
};

std::string_view name_of(Unary operation) noexcept;
Unary parse_unary(std::string_view name);

}  // namespace sprat
