#pragma once

#include <cstdint>
#include <string_view>

#include "sprat/array.hpp"

namespace sprat {

/// How a group of values becomes one. NaN propagates through `max` and `min`.
/// The last three are statistics of floating-point values, which only `aggregate` takes.
enum class Reduce : std::uint8_t { sum, mean, prod, max, min, var, std, logsumexp };

constexpr bool is_statistic(Reduce reduce) noexcept { return reduce >= Reduce::var; }

std::string_view name_of(Reduce reduce) noexcept;

/// The reduction of that name. "add", "mul", "multiply", "amax" and "amin" are accepted too.
/// An error starts with `operation`.
Reduce parse_reduce(std::string_view name, std::string_view operation = "parse_reduce");

/// Who gets the gradient of a `max` or `min` that several values tie for.
enum class Ties : std::uint8_t { first, share };

/// The result of a `max` or `min`, with the position of each value's first winner.
struct WithArg {
  Array values;
  Array arg;
};

}  // namespace sprat
