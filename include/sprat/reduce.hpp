#pragma once

#include <cstdint>
#include <string_view>

#include "sprat/array.hpp"

namespace sprat {

/// How a group of values becomes one. NaN propagates through `max` and `min`.
enum class Reduce : std::uint8_t { sum, mean, prod, max, min };

std::string_view name_of(Reduce reduce) noexcept;

/// The reduction of that name. "add", "mul", "multiply", "amax" and "amin" are accepted too.
Reduce parse_reduce(std::string_view name);

/// The result of a `max` or `min`, with the int64 position of each value's first winner.
struct WithArg {
  Array values;
  Array arg;
};

}  // namespace sprat
