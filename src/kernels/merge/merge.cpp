// Method. The lines and entries of both operands measure the work, which is cut into equal shares,
// inside a line if need be. Each task merges its share, without a branch on the indices, and notes
// only which operands each step took from. That sizes the result. The steps are then replayed, with
// no regard to lines, by replay.hpp.
//
// Workspace: a byte for each entry of the operands.
#include "kernels/merge/merge.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <type_traits>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/search.hpp"
#include "core/shape.hpp"
#include "kernels/views.hpp"
#include "platform/compiler.hpp"

namespace sprat::kernels {
namespace {

template <class I>
struct Side {
  explicit Side(const SortedLines& lines)
      : offsets(lines.offsets.data<I>()), indices(lines.indices.data<I>()) {}

  // The first entry of `line` whose index is at least `index`.
  std::int64_t find(std::int64_t line, std::int64_t index) const {
    return std::lower_bound(indices + offsets[line], indices + offsets[line + 1], index) - indices;
  }

  const I* offsets;
  const I* indices;
};

using Cut = Merge::Cut;

// The rest of a line is noted this many steps at a time, so that a short one costs no branch.
constexpr std::int64_t kStepsAtOnce = 32;

template <class I>
class Walker {
 public:
  Walker(const SortedLines& a, const SortedLines& b)
      : a_(a), b_(b), lines_(a.offsets.numel() - 1) {}

  std::int64_t work() const { return work_before(lines_); }
  Cut end() const { return {lines_, a_.offsets[lines_], b_.offsets[lines_]}; }

  Cut cut_at(std::int64_t work) const {
    const std::int64_t line =
        last_where(0, lines_, [&](std::int64_t at) { return work_before(at) <= work; });
    const auto before = [&](std::int64_t index) {
      return Cut{line, a_.find(line, index), b_.find(line, index)};
    };
    return before(last_where(0, std::numeric_limits<I>::max(), [&](std::int64_t index) {
      const Cut cut = before(index);
      return cut.i + cut.j + line <= work;
    }));
  }

  // Returns how many steps it took, and calls `at_end(end, steps)` after each whole line.
  template <class AtEnd>
  std::int64_t walk(Cut from, Cut to, std::uint8_t* steps, AtEnd at_end) const {
    const Side<I> a = a_;
    const Side<I> b = b_;
    std::uint8_t* next = steps;
    for (Cut at = from;; ++at.line) {
      const bool is_last = at.line == to.line;
      const Cut end = is_last ? to : Cut{at.line, a.offsets[at.line + 1], b.offsets[at.line + 1]};
      next = walk_line(a.indices, b.indices, at, end, next);
      if (is_last) return next - steps;
      at_end(end, next - steps);
      at = end;
    }
  }

 private:
  std::int64_t work_before(std::int64_t line) const {
    return std::int64_t{a_.offsets[line]} + b_.offsets[line] + line;
  }

  static std::uint8_t* walk_line(const I* a, const I* b, Cut from, Cut to, std::uint8_t* next) {
    std::int64_t i = from.i;
    std::int64_t j = from.j;
    while ((i < to.i) & (j < to.j)) {
      // Each step waits for the last. An unsigned comparison is a carry, which goes straight into
      // the position. GCC makes a branch of it if it is spelled `?:`, or if it sees the sum.
      const auto x = static_cast<std::make_unsigned_t<I>>(a[i]);
      const auto y = static_cast<std::make_unsigned_t<I>>(b[j]);
      const std::int64_t next_i = opaque(i + static_cast<std::int64_t>(x <= y));
      const std::int64_t next_j = opaque(j + static_cast<std::int64_t>(y <= x));
      *next++ = static_cast<std::uint8_t>((next_i - i) * kFromFirst + (next_j - j) * kFromSecond);
      i = next_i;
      j = next_j;
    }
    const std::uint8_t step = i < to.i ? kFromFirst : kFromSecond;
    std::uint8_t* const end = next + (to.i - i) + (to.j - j);
    do {
      std::fill_n(next, kStepsAtOnce, step);
    } while ((next += kStepsAtOnce) < end);
    return end;
  }

  Side<I> a_;
  Side<I> b_;
  std::int64_t lines_;
};

// Bisects without a branch on the indices.
template <class I>
bool find_lines(Side<I> part, Side<I> whole, Range lines, I* places) {
  for (std::int64_t line = lines.begin; line < lines.end; ++line) {
    for (std::int64_t p = part.offsets[line], end = part.offsets[line + 1]; p < end; ++p) {
      const I sought = part.indices[p];
      I at = whole.offsets[line];
      I left = whole.offsets[line + 1] - at;
      for (; left > 1; left -= left / 2)
        at += whole.indices[at + left / 2] <= sought ? left / 2 : 0;
      if (left == 0 || whole.indices[at] != sought) return false;
      places[p] = at;
    }
  }
  return true;
}

}  // namespace

std::optional<Array> find_all(const SortedLines& part, const SortedLines& whole) {
  Array places = Array::empty(part.indices.shape(), whole.indices.dtype());
  std::atomic<bool> has_all = true;
  visit_index_dtype(places.dtype(), [&]<class I>(std::type_identity<I>) {
    parallel_ranges(part.offsets.numel() - 1, kLightGrain / 4, [&](Range lines) {
      if (has_all && !find_lines(Side<I>{part}, Side<I>{whole}, lines, places.mutable_data<I>()))
        has_all = false;
    });
  });
  return has_all ? std::optional{places} : std::nullopt;
}

Merge::Merge(Keep keep, const SortedLines& a, const SortedLines& b, std::int64_t width)
    : keep_(keep), offsets_(Array::empty(a.offsets.shape(), a.offsets.dtype())) {
  visit_index_dtype(offsets_.dtype(),
                    [&]<class I>(std::type_identity<I>) { walk<I>(a, b, width); });
}

template <class I>
void Merge::walk(const SortedLines& a, const SortedLines& b, std::int64_t width) {
  const Walker<I> walker{a, b};
  const std::int64_t tasks =
      std::min(task_count(saturating_product(walker.work(), 1 + width / 4), kLightGrain / 2),
               std::max<std::int64_t>(walker.work(), 1));
  shares_.resize(static_cast<std::size_t>(tasks) + 1);
  Share* const shares = shares_.data();
  for (std::int64_t t = 1; t < tasks; ++t)
    shares[t].from = walker.cut_at(share_of(walker.work(), tasks, t).begin);
  shares[tasks].from = walker.end();

  const auto room_before = [=](std::int64_t t) {
    return shares[t].from.i + shares[t].from.j + t * kStepsAtOnce;
  };
  steps_ = Array::empty({room_before(tasks)}, DType::uint8);
  I* const offset = offsets_.mutable_data<I>();
  parallel_for(tasks, [&](std::int64_t t) {
    Share& share = shares[t];
    // A step that takes from both is one fewer than the entries that it passes.
    const auto entries = [start = share.from.i + share.from.j, keep = keep_](Cut at,
                                                                             std::int64_t steps) {
      return keep == Keep::either ? steps : at.i + at.j - start - steps;
    };
    std::uint8_t* const steps = steps_.mutable_data<std::uint8_t>() + room_before(t);
    share.steps = steps;
    share.step_count =
        walker.walk(share.from, shares[t + 1].from, steps, [=](Cut end, std::int64_t count) {
          offset[end.line + 1] = static_cast<I>(entries(end, count));
        });
    std::fill_n(steps + share.step_count, kStepsTogether, 0);
    shares[t + 1].first_entry = entries(shares[t + 1].from, share.step_count);
  });

  for (std::int64_t t = 0; t < tasks; ++t) shares[t + 1].first_entry += shares[t].first_entry;
  offset[0] = 0;
  parallel_for(tasks, [=](std::int64_t t) {
    const auto start = static_cast<I>(shares[t].first_entry);
    for (std::int64_t line = shares[t].from.line, end = shares[t + 1].from.line; line < end; ++line)
      offset[line + 1] += start;
  });
}

void Merge::fill(std::span<const MergedCoordinate> coordinates, const MapBinary& values) const {
  const std::int64_t tasks = std::ssize(shares_) - 1;
  const std::int64_t workers = worker_count(tasks);
  const std::int64_t each =
      replay_workspace(std::ranges::max(shares_, {}, &Share::step_count).step_count, values);
  const Scratch<std::byte> workspace{workers * each};
  parallel_workers(workers, tasks, [&](std::int64_t worker, std::int64_t t) {
    const auto& [from, first_entry, steps, count] = shares_[static_cast<std::size_t>(t)];
    replay(keep_, {steps, count, {from.i, from.j}, first_entry}, coordinates, values,
           workspace.data() + worker * each);
  });
}

}  // namespace sprat::kernels
