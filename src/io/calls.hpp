// The names in which reading and writing report their errors.
#pragma once

#include "core/call.hpp"

namespace sprat::io {

inline constexpr Call kLoad{"load"};
inline constexpr Call kSave{"save"};

}  // namespace sprat::io
