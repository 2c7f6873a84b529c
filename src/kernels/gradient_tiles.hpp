// The arithmetic of source_gradient.cpp, which has the method.
#pragma once

#include "core/parallel.hpp"
#include "kernels/source_gradient.hpp"

namespace sprat::kernels {

/// The most entries in a batch. A source with more is cut into pieces. It fixes the order of sums.
inline constexpr std::int64_t kSourcePiece = 1024;

enum class Award : std::uint8_t { all, winners, ties };

struct Collection {
  const SourceGradient* job;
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

/// A group's row of `table` is its extremes, and then each winner's share of its gradient.
void find_shares(const SourceGradient& job, int sign, const EntriesByEnd& entries, Range groups,
                 void* table);

}  // namespace sprat::kernels
