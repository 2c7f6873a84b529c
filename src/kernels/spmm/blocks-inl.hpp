// The path for dense blocks. Several rows of the result stay in registers together, so each vector
// of `x` that is loaded serves them all, and one index serves a whole block.
#if defined(SPRAT_KERNELS_SPMM_BLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_SPMM_BLOCKS_INL
#undef SPRAT_KERNELS_SPMM_BLOCKS_INL
#else
#define SPRAT_KERNELS_SPMM_BLOCKS_INL
#endif

#include <algorithm>
#include <cstdint>
#include <utility>

#include "kernels/spmm/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

template <class Totals, std::size_t... kRow>
HWY_INLINE auto zero_tiles(std::int64_t columns, std::index_sequence<kRow...> /*rows*/) {
  struct {
    Totals rows[sizeof...(kRow)];
  } tiles{{(static_cast<void>(kRow), Totals{columns, 0})...}};
  return tiles;
}

/// `kRows` rows of a line's result, from `first_row` on.
template <class L, int kVectors, int kRows>
HWY_NOINLINE void reduce_block_tile(const BlockLine& line, std::int64_t first_row, Range columns) {
  using T = typename L::Element;
  using Number = typename L::Number;
  using Totals = Tile<L, Sum, kVectors>;
  const Spmm& job = *line.to.job;
  const Weights::Block block = job.weights.block;
  const ConstRows x = line.x.from(0, 0, columns.begin * std::int64_t{sizeof(T)});
  const Number* all = static_cast<const Number*>(job.weights.data) + first_row * block.row_stride;

  auto tiles = zero_tiles<Totals>(columns.size(), std::make_index_sequence<kRows>{});
  for (std::int64_t p = line.entries.begin; p < line.entries.end; ++p) {
    const Number* weights = all + job.ids.map(p) * job.weights.entry_stride;
    const std::byte* row = x.row(job.sources[p] * block.columns);
    const std::int64_t later = std::min(p + line.blocks_ahead, job.sources.size() - 1);
    const std::int64_t ahead = first_row == 0 ? x.row(job.sources[later] * block.columns) - row : 0;
    for (std::int64_t k = 0; k < block.columns; ++k) {
      tiles.rows[0].prefetch(row + ahead);
      SPRAT_UNROLL
      for (int i = 0; i < kRows; ++i) tiles.rows[i].take(weights[i * block.row_stride], row);
      weights += block.column_stride;
      row += x.row_stride;
    }
  }

  const Rows out = line.to.out.from(0, first_row, columns.begin * std::int64_t{sizeof(T)});
  if (line.to.plain && line.partial == nullptr) {
    SPRAT_UNROLL
    for (int i = 0; i < kRows; ++i) {
      T* row = reinterpret_cast<T*>(out.row(i));
      line.to.stream ? tiles.rows[i].stream(row) : tiles.rows[i].store(row);
    }
    return;
  }
  Number spilled[kRows][Totals::kColumns];
  SPRAT_UNROLL
  for (int i = 0; i < kRows; ++i) tiles.rows[i].store_wide(spilled[i]);
  if (auto* partial = static_cast<Number*>(line.partial)) {
    for (int i = 0; i < kRows; ++i) {
      std::copy_n(spilled[i], std::min(columns.size(), Totals::kColumns),
                  partial + (first_row + i) * line.to.width + columns.begin);
    }
    return;
  }
  const Finisher<L, Sum> finish{line.to, columns};
  for (int i = 0; i < kRows; ++i) finish(first_row + i, line.entries.size(), spilled[i]);
}

/// Every row from `row` on, at most `kRows` at a time.
template <class L, int kVectors, int kRows>
void reduce_block_rows(const BlockLine& line, std::int64_t row, Range columns) {
  for (; row + kRows <= line.to.job->weights.block.rows; row += kRows) {
    reduce_block_tile<L, kVectors, kRows>(line, row, columns);
  }
  if constexpr (kRows > 1) reduce_block_rows<L, kVectors, kRows / 2>(line, row, columns);
}

/// As `reduce_leading`.
template <class L, int kVectors>
std::int64_t reduce_leading_blocks(const BlockLine& line, Range columns) {
  if constexpr (kVectors > 1) {
    if (columns.size() <= (kVectors - 1) * L::kLanes) {
      return reduce_leading_blocks<L, kVectors / 2>(line, columns);
    }
  } else if constexpr (L::kLanes > 1) {
    if (columns.size() < L::kLanes) {
      return reduce_leading_blocks<typename L::Narrower, (L::kLanes > 2 ? 2 : 1)>(line, columns);
    }
  }
  const std::int64_t count = std::min(columns.size(), kVectors * L::kLanes);
  constexpr int kRows = std::min(L::kRegisters / 2 / kVectors, 8);
  reduce_block_rows<L, kVectors, kRows>(line, 0, {columns.begin, columns.begin + count});
  return count;
}

template <class L>
void reduce_block_line(const BlockLine& line) {
  for (std::int64_t column = 0; column < line.to.width;) {
    column += reduce_leading_blocks<L, L::kRegisters / 8>(line, {column, line.to.width});
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
