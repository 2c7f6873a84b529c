// Method. The lines and entries of both operands measure the work, which is cut into equal shares,
// inside a line if need be. Each task merges its share, without a branch on the indices, into the
// room that it could need at most. The results are then moved together.
//
// Workspace: three indices for each entry that the result could have.
#include "kernels/merge/merge.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>
#include <vector>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/search.hpp"
#include "kernels/views.hpp"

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

// A place in both operands, before which all indices in that line are less than any after it.
struct Cut {
  std::int64_t line;
  std::int64_t i;
  std::int64_t j;
};

template <class I>
struct Columns {
  I* indices;
  I* left;
  I* right;
};

template <class I, Keep kKeep>
class Merger {
 public:
  Merger(const SortedLines& a, const SortedLines& b)
      : a_(a), b_(b), lines_(a.offsets.numel() - 1) {}

  Merged run() const {
    const std::int64_t tasks = task_count(work_before(lines_), kLightGrain / 2);
    std::vector<Cut> all_cuts(static_cast<std::size_t>(tasks) + 1);
    Cut* cuts = all_cuts.data();
    for (std::int64_t t = 1; t < tasks; ++t)
      cuts[t] = cut_at(share_of(work_before(lines_), tasks, t).begin);
    cuts[tasks] = {lines_, a_.offsets[lines_], b_.offsets[lines_]};

    // An intersection writes each candidate before it knows whether to keep it.
    const auto room_before = [&](std::int64_t t) {
      return (kKeep == Keep::both ? cuts[t].i : cuts[t].i + cuts[t].j) + t;
    };
    const std::int64_t room = room_before(tasks);
    const Scratch<I> scratch{3 * room};
    const Array offsets = Array::empty({lines_ + 1}, dtype_of<I>);
    I* offset = offsets.mutable_data<I>();
    std::vector<std::int64_t> all_starts(static_cast<std::size_t>(tasks) + 1);
    std::int64_t* starts = all_starts.data();
    parallel_for(tasks, [&](std::int64_t t) {
      I* first = scratch.data() + room_before(t);
      starts[t + 1] =
          merge_share(cuts[t], cuts[t + 1], {first, first + room, first + 2 * room}, offset);
    });
    std::partial_sum(all_starts.begin(), all_starts.end(), all_starts.begin());

    const auto make = [&] { return Array::empty({starts[tasks]}, dtype_of<I>); };
    Merged merged{{offsets, make()}, make(), make()};
    offset[0] = 0;
    parallel_for(tasks, [&](std::int64_t t) {
      const I* from = scratch.data() + room_before(t);
      std::int64_t column = 0;
      for (const Array* to : {&merged.lines.indices, &merged.left, &merged.right}) {
        std::copy_n(from + room * column++, starts[t + 1] - starts[t],
                    to->mutable_data<I>() + starts[t]);
      }
      const auto start = static_cast<I>(starts[t]);
      for (std::int64_t line = cuts[t].line, end = cuts[t + 1].line; line < end; ++line)
        offset[line + 1] += start;
    });
    return merged;
  }

 private:
  std::int64_t work_before(std::int64_t line) const {
    return std::int64_t{a_.offsets[line]} + b_.offsets[line] + line;
  }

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

  // Returns the entries that it wrote, and notes how many it had at the end of each line.
  std::int64_t merge_share(Cut from, Cut to, Columns<I> out, I* offset) const {
    const Side<I> a = a_;
    const Side<I> b = b_;
    std::int64_t count = 0;
    for (Cut at = from;; ++at.line) {
      const bool is_last = at.line == to.line;
      const Cut end = is_last ? to : Cut{at.line, a.offsets[at.line + 1], b.offsets[at.line + 1]};
      count = merge_line(a.indices, b.indices, at, end, out, count);
      if (is_last) return count;
      offset[at.line + 1] = static_cast<I>(count);
      at = end;
    }
  }

  static std::int64_t merge_line(const I* a, const I* b, Cut from, Cut to, Columns<I> out,
                                 std::int64_t count) {
    std::int64_t i = from.i;
    std::int64_t j = from.j;
    while ((i < to.i) & (j < to.j)) {
      const I x = a[i];
      const I y = b[j];
      const std::int64_t from_a = x <= y ? 1 : 0;
      const std::int64_t from_b = y <= x ? 1 : 0;
      out.indices[count] = std::min(x, y);
      out.left[count] = static_cast<I>(i | (from_a - 1));
      out.right[count] = static_cast<I>(j | (from_b - 1));
      count += kKeep == Keep::both ? from_a & from_b : 1;
      i += from_a;
      j += from_b;
    }
    if constexpr (kKeep == Keep::either) {
      const bool a_is_left = i < to.i;
      const I* rest = a_is_left ? a : b;
      I* present = a_is_left ? out.left : out.right;
      I* absent = a_is_left ? out.right : out.left;
      for (std::int64_t p = a_is_left ? i : j, end = a_is_left ? to.i : to.j; p < end;
           ++p, ++count) {
        out.indices[count] = rest[p];
        present[count] = static_cast<I>(p);
        absent[count] = -1;
      }
    }
    return count;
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

Merged merge(Keep keep, const SortedLines& a, const SortedLines& b) {
  return visit_index_dtype(a.indices.dtype(), [&]<class I>(std::type_identity<I>) {
    return keep == Keep::both ? Merger<I, Keep::both>{a, b}.run()
                              : Merger<I, Keep::either>{a, b}.run();
  });
}

}  // namespace sprat::kernels
