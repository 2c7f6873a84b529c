// The steps of a merge, and how they move the operands' entries into the result.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/map/binary.hpp"
#include "sprat/array.hpp"

namespace sprat::kernels {

enum class Keep : std::uint8_t { either, both };

/// A step is the sum of those that it takes an entry from.
inline constexpr std::uint8_t kFromFirst = 1;
inline constexpr std::uint8_t kFromSecond = 2;
/// Steps are read this many at a time, so zeros must follow the last.
inline constexpr std::int64_t kStepsTogether = 4;

struct StepRun {
  const std::uint8_t* data = nullptr;
  std::int64_t count = 0;
  std::array<std::int64_t, 2> from{};  ///< The entry that they start at, in each operand.
  std::int64_t to = 0;                 ///< And in the result.
};

/// Contiguous indices of one dtype, for the entries of each operand and of the result.
struct MergedCoordinate {
  std::array<Array, 2> from;
  Array to;
};

/// The bytes that `replay` needs for up to that many steps.
std::int64_t replay_workspace(std::int64_t steps, const MapBinary& values);

/// The `x`, `y` and `out` of `values` have a row for each entry of the first operand, of the second
/// and of the result. Where an operand has no entry, it gives a row of zeros.
void replay(Keep keep, StepRun steps, std::span<const MergedCoordinate> coordinates,
            const MapBinary& values, std::byte* workspace);

}  // namespace sprat::kernels
