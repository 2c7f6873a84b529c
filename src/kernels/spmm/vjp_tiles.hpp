// The arithmetic of vjp.cpp, which has the method.
#pragma once

#include "core/parallel.hpp"
#include "kernels/spmm/vjp.hpp"

namespace sprat::kernels {

/// The most entries, and the most sources, in a batch.
inline constexpr std::int64_t kSourceBatch = 1024;

/// Short winners count from the start of a block of this many entries.
inline constexpr std::int64_t kWinnerBlock = 128;

/// A group has a row of short winners for each block that it reaches into. This is `entry`'s.
constexpr std::int64_t row_of_short_winners(std::int64_t group, std::int64_t entry) noexcept {
  return group + static_cast<std::int64_t>(static_cast<std::uint64_t>(entry) / kWinnerBlock);
}

enum class Award : std::uint8_t { all, winners, wide_winners, short_winners, ties };

struct Collection {
  const SpmmVjp* job;
  Award award;
  ConstRows shares;      // for each group, what an entry gets in each column that it won
  ConstRows marks = {};  // its columns' winners, or their extremes times `sign`
  int sign = 1;
};

/// Consecutive sources, or a piece of one.
struct SourceBatch {
  Range sources;
  Range entries;
  Rows of_x;    ///< Optional, and from the first source's row on.
  bool stream;  ///< Whether `of_x` is to bypass the cache.
};

void collect(const Collection& collection, const SourceBatch& batch);

/// Writes the rows of `groups`. Returns whether all their args are from 0 to the number of entries.
bool shorten(Indices offsets, Range groups, const std::int32_t* arg, std::int64_t width,
             std::uint8_t* winners);

/// A group's row of `table` is its extremes, and then each winner's share of its gradient.
void find_shares(const SpmmVjp& job, int sign, const EntriesByEnd& entries, Range groups,
                 void* table);

}  // namespace sprat::kernels
