// Method. As in a 1-d scatter, the entries are cut into chunks by the sizes alone. Each chunk adds
// its terms into totals of its own, the first of which are the result, and they are folded in
// order. A block of lines takes the loop that suits their lengths. All add in the same order.
//
// Workspace: a result for each later chunk.
#include "kernels/spmm/transposed.hpp"

#include <algorithm>
#include <array>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/thresholds.hpp"
#include "kernels/cache.hpp"
#include "kernels/index/chunks.hpp"
#include "kernels/simd/scalar_lanes.hpp"
#include "kernels/simd/targets.hpp"
#include "kernels/spmm/ragged.hpp"
#include "kernels/views.hpp"
#include "platform/compiler.hpp"

namespace sprat::kernels {
namespace {

template <class T, class I>
struct Lines {
  using L = ScalarLanes<T>;
  static constexpr std::int64_t kBlock = 256;      // lines, which a byte can number
  static constexpr std::int64_t kMostFlat = 2048;  // entries

  void add_into(T* totals, Range chunk) const {
    std::int64_t first = std::upper_bound(offsets, offsets + count, chunk.begin) - offsets - 1;
    for (std::int64_t p = chunk.begin; p < chunk.end; first += kBlock) {
      const Range lines{first, std::min(first + kBlock, count)};
      const Range entries{p, std::min<std::int64_t>(offsets[lines.end], chunk.end)};
      const std::int64_t steady = steady_entries(offsets + first, lines.size(), entries.size());
      if (!reaches(steady, "ragged_entries") && entries.size() <= kMostFlat) {
        add_flat(totals, lines, entries);
      } else if (are_distinct && reaches(steady, "even_entries")) {
        add_by_line<4>(totals, first, entries);
      } else {
        add_by_line<1>(totals, first, entries);
      }
      p = entries.end;
    }
  }

  // Entries of one line, whose targets are distinct, so all can be read before any is written.
  template <int kCount>
  SPRAT_INLINE void add(T* totals, std::int64_t p, T factor) const {
    std::array<I, kCount> at;
    std::array<T, kCount> sums;
    SPRAT_UNROLL
    for (std::size_t k = 0; k < kCount; ++k) {
      at[k] = (targets + p)[k];
      sums[k] = L::mul_add((weights + p)[k], factor, totals[at[k]]);
    }
    SPRAT_UNROLL
    for (std::size_t k = 0; k < kCount; ++k) totals[at[k]] = sums[k];
  }

  template <int kUnrolled>
  SPRAT_NOINLINE void add_by_line(T* SPRAT_RESTRICT totals, std::int64_t g, Range entries) const {
    for (std::int64_t p = entries.begin; p < entries.end; ++g) {
      const std::int64_t end = std::min<std::int64_t>(offsets[g + 1], entries.end);
      const T factor = x[g];
      prefetch_entries(weights, p);
      prefetch_entries(targets, p);
      for (; kUnrolled > 1 && p + kUnrolled <= end; p = opaque(p + kUnrolled))
        add<kUnrolled>(totals, p, factor);
      for (; p < end; p = opaque(p + 1)) add<1>(totals, p, factor);
    }
  }

  // Each line marks its first entry, so no branch follows a line's length. An empty line's mark is
  // overwritten by the next.
  SPRAT_NOINLINE void add_flat(T* SPRAT_RESTRICT totals, Range lines, Range entries) const {
    std::array<std::uint8_t, kMostFlat + 1> marks;
    const std::int64_t size = entries.size();
    std::fill_n(marks.data(), size, 0);
    SPRAT_UNROLL_BY(4)
    for (std::int64_t g = 1, end = lines.size(); g < end; ++g) {
      const std::int64_t p = std::min(offsets[lines.begin + g] - entries.begin, size);
      marks.data()[p] = static_cast<std::uint8_t>(g);
    }
    const T* factors = x + lines.begin;
    std::uint64_t line = 0;
    SPRAT_UNROLL
    for (std::int64_t p = 0; p < size; ++p) {
      line = std::max<std::uint64_t>(line, marks.data()[p]);
      add<1>(totals, entries.begin + p, factors[line]);
    }
  }

  std::int64_t count;
  const I* offsets;
  const I* targets;
  const T* weights;
  const T* x;
  bool are_distinct;
};

template <class T, class I>
void multiply(const Lines<T, I>& lines, T* out, std::int64_t slots) {
  const std::int64_t entries = lines.offsets[lines.count];
  const std::int64_t chunks = chunk_count(entries / 2, slots);  // one thread pays for each too
  const std::int64_t pitch = round_up(slots, kCacheLine);
  const Scratch<T> later{(chunks - 1) * pitch};
  parallel_for(chunks, [&](std::int64_t chunk) {
    T* totals = chunk == 0 ? out : later.data() + (chunk - 1) * pitch;
    std::fill_n(totals, slots, T{});
    if (entries > 0) lines.add_into(totals, share_of(entries, chunks, chunk));
  });
  if (chunks == 1) return;
  parallel_ranges(slots, 4 * kLightGrain / chunks, [&](Range range) {
    for (std::int64_t chunk = 1; chunk < chunks; ++chunk) {
      const T* totals = later.data() + (chunk - 1) * pitch;
      for (std::int64_t slot = range.begin; slot < range.end; ++slot) out[slot] += totals[slot];
    }
  });
}

}  // namespace

void transposed_spmv(const TransposedSpmv& job) {
  visit_dtype(job.out.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (takes_transposed(dtype_of<T>)) {
      visit_index_dtype(job.offsets.dtype(), [&]<class I>(std::type_identity<I>) {
        multiply<T, I>({job.x.numel(), job.offsets.data<I>(), job.targets.data<I>(),
                        job.weights.data<T>(), job.x.data<T>(), job.are_distinct},
                       job.out.mutable_data<T>(), job.out.numel());
      });
    }
  });
}

}  // namespace sprat::kernels
