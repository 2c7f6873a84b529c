// One task of source_gradient.cpp, which has the method.
#pragma once

#include "core/parallel.hpp"
#include "kernels/source_gradient.hpp"

namespace sprat::kernels {

inline constexpr std::int64_t kSourcePiece = 4096;

enum class Award : std::uint8_t { all, winners, ties };

struct Collection {
  const SourceGradient* job;
  Award award;
  ConstRows shares;      // for each group, what an entry gets in each column that it won
  ConstRows marks = {};  // its columns' winners, or their extremes times `sign`
  int sign = 1;
  // If set, it does only this piece of one source, into this row. If not, it leaves out long ones.
  Range piece = {};
  std::byte* of_piece = nullptr;
};

void collect(const Collection& collection, Range sources);

/// A group's row of `table` is its extremes, and then each winner's share of its gradient.
void find_shares(const SourceGradient& job, int sign, const EntriesByEnd& entries, Range groups,
                 void* table);

}  // namespace sprat::kernels
