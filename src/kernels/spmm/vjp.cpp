// Method. A run of a source's columns stays in registers, with their gradient, while its entries
// collect that of their groups: in every column, or in those that they won. So each row of the
// groups' gradient is read once for both results, and no two tasks write to one place.
// Sources are taken in batches, whose indices are decoded first. A long source is cut into pieces
// at fixed distances, whose gradients are then added up in order. For ties, a pass over each group
// first finds its extremes, and counts the entries at them.
//
// An entry reads as many bytes of its group's arg as of its gradient. Where a group's entries are
// numbered in a run, a pass over the arg first makes one byte of each: the winner's place in a
// block of entries, or the block's size if it is in another.
//
// Workspace: a row for each piece, and for ties, two rows for each group.
#include "kernels/spmm/vjp.hpp"

#include <algorithm>
#include <atomic>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/search.hpp"
#include "core/thresholds.hpp"
#include "kernels/cache.hpp"
#include "kernels/index/move_rows.hpp"
#include "kernels/index/positions.hpp"
#include "kernels/spmm/vjp_tiles.hpp"

namespace sprat::kernels {
namespace {

static_assert(kThresholds[Threshold{"source_piece_entries"}.row].usual <= kSourceBatch);

// Calls `body` on ranges of groups with about as many entries each.
template <class Body>
void by_equal_work(Indices offsets, std::int64_t width, const Body& body) {
  const std::int64_t groups = offsets.size() - 1;
  const auto first_at = [&](std::int64_t work) {
    return last_where(0, groups + 1, [&](std::int64_t g) { return offsets[g] + g <= work; });
  };
  parallel_ranges(offsets[groups] + groups, kLightGrain / (4 + width / 4),
                  [&](Range share) { body(Range{first_at(share.begin), first_at(share.end)}); });
}

void collect_long_sources(const Collection& whole) {
  const SpmmVjp& job = *whole.job;
  const Indices offsets = job.by_source.offsets;
  if (!exceeds(job.by_source.other_ends.size(), "source_piece_entries")) return;
  const std::int64_t most = value_of("source_piece_entries");
  const Array found = positions_where(
      offsets.size() - 1, [=](std::int64_t s) { return offsets[s + 1] - offsets[s] > most; });
  const Indices sources = found;
  const Array bounds = Array::empty({sources.size() + 1}, DType::int64);
  auto* first = bounds.mutable_data<std::int64_t>();  // of each one's pieces
  first[0] = 0;
  for (std::int64_t i = 0; i < sources.size(); ++i) {
    first[i + 1] = first[i] + ceil_div(offsets[sources[i] + 1] - offsets[sources[i]], most);
  }

  const std::int64_t pieces = first[sources.size()];
  const std::int64_t row_bytes = job.width * size_of(job.dtype);
  const Scratch<std::byte> rows{(pieces + sources.size()) * row_bytes};
  parallel_for(pieces, [&](std::int64_t piece) {
    const std::int64_t i =
        last_where(0, sources.size(), [=](std::int64_t k) { return first[k] <= piece; });
    const std::int64_t begin = offsets[sources[i]] + (piece - first[i]) * most;
    collect(whole, {.sources = {sources[i], sources[i] + 1},
                    .entries = {begin, std::min(begin + most, offsets[sources[i] + 1])},
                    .of_x = {rows.data() + piece * row_bytes},
                    .stream = false});
  });
  if (!job.of_x || pieces == 0) return;
  std::byte* const sums = rows.data() + pieces * row_bytes;
  spmm({.dtype = job.dtype,
        .reduce = Reduce::sum,
        .groups = sources.size(),
        .width = job.width,
        .offsets = bounds,
        .x = {rows.data(), 0, row_bytes},
        .x_rows = pieces,
        .out = {sums, 0, row_bytes}});
  move_rows({.count = sources.size(),
             .row_bytes = row_bytes,
             .from = {sums, 0, row_bytes},
             .to = job.of_x,
             .to_rows = sources});
}

void collect_short_sources(const Collection& collection, Range sources) {
  const SpmmVjp& job = *collection.job;
  const Indices offsets = job.by_source.offsets;
  const std::int64_t heads = job.weights.heads;
  const bool stream =
      should_stream(job.of_x, (offsets.size() - 1) * heads, job.width / heads * size_of(job.dtype));
  const std::int64_t most = value_of("source_piece_entries");
  for (std::int64_t s = sources.begin; s < sources.end;) {
    const std::int64_t next =
        last_where(s, std::min(sources.end - s, kSourceBatch) + 1,
                   [&](std::int64_t i) { return offsets[i] - offsets[s] <= most; });
    if (next > s)
      collect(collection, {{s, next}, {offsets[s], offsets[next]}, job.of_x.from(0, s), stream});
    s = std::max(next, s + 1);  // a long source is left out
  }
}

void run(const Collection& collection) {
  const SpmmVjp& job = *collection.job;
  by_equal_work(job.by_source.offsets, job.width,
                [&](Range sources) { collect_short_sources(collection, sources); });
  collect_long_sources(collection);
}

}  // namespace

bool one_pass_pays(std::int64_t width) {
  return reaches(width, "one_pass_width") && width % value_of("one_pass_width") == 0;
}

bool short_winners_pay(std::int64_t width, std::int64_t entries) {
  return reaches(width, "short_arg_width") && index_dtype_for(entries) == DType::int32;
}

void gradient_to_all(const SpmmVjp& job) { run({&job, Award::all, job.grad}); }

void gradient_to_winners(const SpmmVjp& job, ConstRows arg) {
  const bool is_wide = index_dtype_for(job.by_source.other_ends.size()) == DType::int64;
  run({&job, is_wide ? Award::wide_winners : Award::winners, job.grad, arg});
}

std::optional<Array> shortened_winners(Indices offsets, const Array& arg) {
  const std::int64_t groups = arg.size(0);
  const std::int64_t width = arg.size(1);
  const Array winners =
      Array::empty({row_of_short_winners(groups, offsets[groups]), width}, DType::uint8);
  std::atomic<bool> is_valid = true;
  parallel_ranges(groups, kLightGrain / (4 + width / 4), [&](Range range) {
    if (!shorten(offsets, range, arg.data<std::int32_t>(), width,
                 winners.mutable_data<std::uint8_t>())) {
      is_valid = false;
    }
  });
  return is_valid ? std::optional{winners} : std::nullopt;
}

void gradient_to_short_winners(const SpmmVjp& job, const Array& winners) {
  const auto* marks = static_cast<const std::byte*>(winners.data());
  run({&job, Award::short_winners, job.grad, {marks, 0, job.width}});
}

void gradient_to_ties(const SpmmVjp& job, bool is_max, const EntriesByEnd& by_group) {
  const int sign = is_max ? 1 : -1;
  const std::int64_t row_bytes = job.width * size_of(job.dtype);
  const Scratch<std::byte> table{saturating_product(2 * (by_group.offsets.size() - 1), row_bytes)};
  by_equal_work(by_group.offsets, job.width,
                [&](Range groups) { find_shares(job, sign, by_group, groups, table.data()); });

  const ConstRows extremes{table.data(), 0, 2 * row_bytes};
  run({&job, Award::ties, extremes.from(0, 0, row_bytes), extremes, sign});
}

}  // namespace sprat::kernels
