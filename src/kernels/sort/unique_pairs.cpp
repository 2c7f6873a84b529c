// Method. The entries are cut into shares between runs, inside a line if need be. Runs are counted
// in two flat loops, over the entries and over the lines. Then each entry writes the end and the
// index of its own run, without a branch.
#include "kernels/sort/unique_pairs.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/parallel.hpp"
#include "kernels/views.hpp"

namespace sprat::kernels {
namespace {

template <class I>
class Runs {
 public:
  // An entry that starts a run, and the first line that starts there or later.
  struct Cut {
    std::int64_t entry;
    std::int64_t line;
  };

  Runs(const Array& offsets, const Array& indices)
      : offsets_(offsets.data<I>()), indices_(indices.data<I>()), lines_(offsets.numel() - 1) {}

  Cut cut_from(std::int64_t entry) const {
    const std::int64_t line = std::lower_bound(offsets_, offsets_ + lines_, entry) - offsets_;
    if (offsets_[line] == entry) return {entry, line};
    const I* const end = indices_ + offsets_[line];
    return {std::upper_bound(indices_ + entry, end, indices_[entry - 1]) - indices_, line};
  }

  std::int64_t count(Cut from, Cut to) const {
    if (from.entry == to.entry) return 0;
    const I* const index = indices_;
    std::int64_t runs = 1;
    for (std::int64_t p = from.entry + 1; p < to.entry; ++p)
      runs += index[p] != index[p - 1] ? 1 : 0;
    for (std::int64_t line = from.line, seen = from.entry; line < to.line; ++line) {
      const std::int64_t p = offsets_[line];
      runs += p > seen && p < to.entry && index[p] == index[p - 1] ? 1 : 0;
      seen = p;
    }
    return runs;
  }

  // `run` is the number of those before `from`.
  void write(Cut from, Cut to, std::int64_t run, const UniquePairs& out) const {
    const I* const index = indices_;
    I* const offset = out.offsets.mutable_data<I>();
    I* const unique = out.indices.mutable_data<I>();
    I* const ends = out.runs.mutable_data<I>();
    for (std::int64_t line = from.line, p = from.entry;; ++line) {
      const std::int64_t end = line == to.line ? to.entry : offsets_[line];
      for (I before = -1; p < end; before = index[p++]) {
        run += index[p] != before ? 1 : 0;
        unique[run - 1] = index[p];
        ends[run] = static_cast<I>(p + 1);
      }
      if (line == to.line) return;
      offset[line] = static_cast<I>(run);
    }
  }

 private:
  const I* offsets_;
  const I* indices_;
  std::int64_t lines_;
};

template <class I>
std::optional<UniquePairs> unique_pairs_as(const Array& offsets, const Array& indices) {
  const Runs<I> runs{offsets, indices};
  const std::int64_t entries = indices.numel();
  const std::int64_t tasks = task_count(entries, kLightGrain);
  const auto cut = [&](std::int64_t task) -> typename Runs<I>::Cut {
    if (task == tasks) return {entries, offsets.numel()};
    return runs.cut_from(share_of(entries, tasks, task).begin);
  };
  std::vector<std::int64_t> counts(static_cast<std::size_t>(tasks) + 1);
  std::int64_t* const before = counts.data();
  parallel_for(tasks, [&](std::int64_t t) { before[t + 1] = runs.count(cut(t), cut(t + 1)); });
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  if (counts.back() == entries) return std::nullopt;

  const auto make = [](std::int64_t size) { return Array::empty({size}, dtype_of<I>); };
  UniquePairs out{make(offsets.numel()), make(counts.back()), make(counts.back() + 1)};
  *out.runs.mutable_data<I>() = 0;
  parallel_for(tasks, [&](std::int64_t t) { runs.write(cut(t), cut(t + 1), before[t], out); });
  return out;
}

}  // namespace

std::optional<UniquePairs> unique_pairs(const Array& offsets, const Array& indices) {
  return visit_index_dtype(indices.dtype(), [&]<class I>(std::type_identity<I>) {
    return unique_pairs_as<I>(offsets, indices);
  });
}

}  // namespace sprat::kernels
