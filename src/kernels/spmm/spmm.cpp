// Method. Groups and entries together measure the work, which is cut into equal shares. A task
// finds its share by binary search and walks it in batches. Each batch's indices and weights are
// staged in the L1 cache in one fixed form, so a single inner loop serves every caller.
//
// A long group is cut into pieces at fixed distances from its start, which any task may own.
// Whichever task finishes the last piece merges them all, pairwise.
//
// One column and dense blocks have paths of their own.
//
// Rows that do not start on a cache line can cost a fifth more. Copying the operand to align it
// costs as much as it saves, so that is not done.
//
// Workspace: one wide row for each piece's worth of entries, touched only for long groups.
#include "kernels/spmm/spmm.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <complex>
#include <vector>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/search.hpp"
#include "core/thresholds.hpp"
#include "kernels/index/locality.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/spmm/kernel.hpp"
#include "platform/compiler.hpp"

namespace sprat::kernels {
namespace {

constexpr std::int64_t kWidestWeight = sizeof(std::complex<double>);
constexpr std::int64_t kGroupCost = 3;    // in entries
constexpr std::int64_t kTaskCost = 8192;  // in entries of one cache line

bool is_one(const Scalar& scalar) { return scalar_as<std::complex<double>>(scalar) == 1.0; }

static_assert(2 * kThresholds[Threshold{"piece_entries"}.row].usual <= kBatchEntries);

// One task's staged entries.
struct Stage {
  alignas(kCacheLine) std::array<std::int64_t, kBatchEntries + kSparePlaces> places;
  alignas(
      kCacheLine) std::array<std::byte, (kBatchEntries + kGatheredLanes) * kWidestWeight> weights;
  alignas(kCacheLine) std::array<std::int32_t, kBatchGroups + kGroupsTogether> bounds;
  std::int64_t ones = 0;  // of a job without weights: how many are already in place
};

// The groups of one slab.
struct Slab {
  std::int64_t number;
  Indices offsets;
  std::int64_t first_entry;
  std::int64_t end_entry;

  // Where group `g` starts, on the scale by which work is shared out.
  std::int64_t cost_before(std::int64_t g) const {
    return offsets[g] - first_entry + g * kGroupCost;
  }
};

// A piece of a group. A short group has only piece 0.
struct Position {
  std::int64_t group;
  std::int64_t piece;
};

class Reducer {
 public:
  explicit Reducer(const Spmm& job)
      : job_(job),
        kernel_(reduce_kernel(job.dtype, job.reduce, static_cast<bool>(job.arg))),
        element_bytes_(size_of(job.dtype)),
        wide_bytes_(size_of(wide_dtype(job.dtype))),
        arg_bytes_(size_of(job.arg_dtype)),
        head_width_(job.width / job.weights.heads),
        plain_(!job.epilogue.initial && is_one(job.epilogue.alpha)),
        rows_per_group_(std::max<std::int64_t>(job.weights.block.rows, 1)),
        stream_(can_stream(job.out, element_bytes_) &&
                (!job.arg || can_stream(job.arg, arg_bytes_))),
        x_bytes_(job.x_rows * job.width * element_bytes_),
        lines_in_flight_(lines_in_flight(x_bytes_)),
        far_column_(is_column() && reads_far_column()),
        blocks_ahead_(has_blocks()
                          ? ceil_div(rows_ahead(job.width * element_bytes_, kLinesFromMemory),
                                     job.weights.block.columns)
                          : 0),
        unstaged_(sources_to_read_in_place()) {
    std::int64_t longest = 0;
    const std::int64_t distinct = job.first_group ? job.slabs : 1;
    for (std::int64_t s = 0; s < distinct; ++s) {
      const Slab slab = slab_at(s);
      longest = std::max(longest, slab.end_entry - slab.first_entry);
      cost_ += slab.cost_before(job.groups);
    }
    cost_ = saturating_product(cost_, job.slabs / distinct);
    if (reaches(longest / 2, "piece_entries")) allocate_pieces(longest / piece_);
  }

  void run() {
    const std::int64_t lines = ceil_div(job_.width * element_bytes_, kCacheLine);
    const std::int64_t area = volume({job_.weights.block.rows, job_.weights.block.columns});
    const std::int64_t tasks = task_count(saturating_product(cost_, lines * (1 + area / 2)),
                                          kTaskCost * (is_column() ? 3 : 1));
    // Each task takes some whole slabs, or one share of one slab.
    const std::int64_t shares = ceil_div(tasks, job_.slabs);
    const std::int64_t runs = std::min(tasks, job_.slabs);
    parallel_for(runs * shares, [&](std::int64_t task) {
      Stage stage;
      const Range slabs = share_of(job_.slabs, runs, task / shares);
      for (std::int64_t s = slabs.begin; s < slabs.end; ++s) {
        const Slab slab = slab_at(s);
        const Range share = share_of(slab.cost_before(job_.groups), shares, task % shares);
        const Position begin = locate(slab, share.begin);
        const Position end = locate(slab, share.end);
        walk(slab, begin, end, stage);
      }
      if (stream_) kernel_.fence();
    });
  }

 private:
  bool has_blocks() const { return job_.weights.block.rows > 0; }
  bool is_column() const { return head_width_ == 1 && kernel_.reduce_column != nullptr; }

  bool sources_jump_about() const {
    return jumps_about(job_.sources.size(), [&](std::int64_t p) { return job_.sources[p]; });
  }

  bool reads_far_column() const {
    return exceeds(job_.x_rows * job_.x.row_stride, "far_column_bytes") && sources_jump_about();
  }

  // The last piece takes the remainder, so each has at least `piece_` entries, and the position of
  // its first entry, divided by `piece_`, gives it a slot of its own.
  std::int64_t piece_count(std::int64_t entries) const {
    return entries < 2 * piece_ ? 1 : entries / piece_;
  }

  bool can_stream(Rows to, std::int64_t bytes) const {
    return should_stream(to, job_.slabs * job_.groups * job_.weights.heads * rows_per_group_,
                         head_width_ * bytes);
  }

  const std::int32_t* sources_to_read_in_place() const {
    const std::int32_t* sources = job_.sources.int32_or_null();
    if (sources == nullptr || head_width_ * element_bytes_ > kNarrowBytes) return nullptr;
    return exceeds(x_bytes_, "unstaged_bytes") && sources_jump_about() ? nullptr : sources;
  }

  void allocate_pieces(std::int64_t slots) {
    slots_ = slots;
    const std::int64_t rows = saturating_product(job_.slabs, slots);
    const auto make_rows = [&](Scratch<std::byte>& memory, std::int64_t bytes) {
      const std::int64_t row_bytes = rows_per_group_ * job_.width * bytes;
      memory = Scratch<std::byte>{saturating_product(rows, row_bytes)};
      return Rows{memory.data(), slots * row_bytes, row_bytes};
    };
    partials_ = make_rows(partial_memory_, wide_bytes_);
    if (job_.arg) partial_args_ = make_rows(arg_memory_, arg_bytes_);
    pieces_done_ = std::vector<std::atomic<std::int64_t>>(static_cast<std::size_t>(rows));
  }

  Slab slab_at(std::int64_t s) const {
    const Indices offsets = job_.offsets.from(job_.first_group ? job_.first_group[s] : 0);
    return {s, offsets, offsets[0], offsets[job_.groups]};
  }

  // The first piece that starts at `cost` or later.
  Position locate(const Slab& slab, std::int64_t cost) const {
    if (cost == 0) return {0, 0};
    if (cost == slab.cost_before(job_.groups)) return {job_.groups, 0};
    const std::int64_t g =
        last_where(0, job_.groups, [&](std::int64_t i) { return slab.cost_before(i) <= cost; });
    const std::int64_t piece = ceil_div(cost - slab.cost_before(g), piece_);
    if (piece < piece_count(slab.offsets[g + 1] - slab.offsets[g])) return {g, piece};
    return {g + 1, 0};
  }

  void walk(const Slab& slab, Position at, Position end, Stage& stage) {
    while (at.group < end.group || at.piece < end.piece) {
      const std::int64_t first = slab.offsets[at.group];
      const std::int64_t pieces = piece_count(slab.offsets[at.group + 1] - first);
      if (pieces > 1) {
        reduce_piece(slab, at, stage);
        if (++at.piece == pieces) at = {at.group + 1, 0};
        continue;
      }
      if (has_blocks()) {
        reduce_blocks(slab, at.group, {first, slab.offsets[at.group + 1]}, nullptr);
        ++at.group;
        continue;
      }
      // As many groups as fit in a batch, which leaves out any long one.
      std::int64_t next =
          last_where(at.group + 1, std::min(kBatchGroups, end.group - at.group),
                     [&](std::int64_t g) { return slab.offsets[g] - first < 2 * piece_; });
      if (is_column()) {
        if (next < end.group && (next - at.group) / kGroupsTogether >= 4)
          next -= (next - at.group) % kGroupsTogether;  // which are summed at once
        prefetch_groups(slab, at.group, next);
      }
      kernel_.stage_bounds(slab.offsets.from(at.group), next - at.group, stage.bounds.data());
      reduce_batch(slab, {at.group, next}, {first, slab.offsets[next]}, kNoSlot, stage);
      at.group = next;
    }
  }

  // One column's offsets and results are touched in bursts, which the hardware does not foresee.
  // These are for the next batch's offsets, and for this one's results.
  SPRAT_INLINE void prefetch_groups(const Slab& slab, std::int64_t first, std::int64_t next) const {
    if (!far_entries_) return;
    constexpr std::int64_t kStep = kCacheLine / 8;
    const Rows out = job_.out.from(slab.number, 0);
    for (std::int64_t g = first; g < next; g += kStep) prefetch_to_write(out.row(g));
    slab.offsets.visit([&](const auto* offset) SPRAT_INLINE {
      for (std::int64_t g = next; g < std::min(2 * next - first, job_.groups); g += kStep)
        prefetch_line(offset + g);
    });
  }

  void reduce_blocks(const Slab& slab, std::int64_t group, Range entries, void* partial) const {
    kernel_.reduce_block_line({.entries = entries,
                               .x = job_.x.from(slab.number, 0),
                               .blocks_ahead = blocks_ahead_,
                               .to = destination(slab, group * rows_per_group_, {0, job_.width}),
                               .partial = partial});
  }

  void reduce_piece(const Slab& slab, Position at, Stage& stage) {
    const Range group{slab.offsets[at.group], slab.offsets[at.group + 1]};
    const std::int64_t pieces = piece_count(group.size());
    const std::int64_t first = group.begin + at.piece * piece_;
    const Range entries{first, at.piece + 1 == pieces ? group.end : first + piece_};
    const std::int64_t first_slot = (group.begin - slab.first_entry) / piece_;

    if (has_blocks()) {
      reduce_blocks(slab, at.group, entries,
                    partials_.from(slab.number, first_slot + at.piece).data);
    } else {
      stage.bounds[0] = 0;
      std::fill_n(&stage.bounds[1], kGroupsTogether, static_cast<std::int32_t>(entries.size()));
      reduce_batch(slab, {at.group, at.group + 1}, entries, first_slot + at.piece, stage);
    }

    if (++pieces_done_[static_cast<std::size_t>(slab.number * slots_ + first_slot)] < pieces)
      return;
    for (std::int64_t row = 0; row < rows_per_group_; ++row) {
      kernel_.merge(
          {.count = pieces,
           .entries = group.size(),
           .partials = partials_.from(slab.number, first_slot, row * job_.width * wide_bytes_),
           .args = partial_args_.from(slab.number, first_slot),
           .to = destination(slab, at.group * rows_per_group_ + row, {0, job_.width})});
    }
  }

  void reduce_batch(const Slab& slab, Range groups, Range entries, std::int64_t slot,
                    Stage& stage) const {
    const Range readable{entries.begin, std::min(entries.end + kGatheredLanes, slab.end_entry)};
    if (job_.strays != nullptr && !are_within(job_.sources, readable, job_.x_rows)) {
      *job_.strays = true;
      return;
    }
    if (unstaged_ == nullptr && !is_column()) {
      kernel_.stage_places(job_.sources, {entries.begin, entries.end + kSparePlaces},
                           slab.end_entry, job_.x.row_stride, stage.places.data());
    }
    const bool has_shifts = job_.shifts != nullptr && slot == kNoSlot;
    for (std::int64_t head = 0; head < job_.weights.heads; ++head) {
      const Range columns{head * head_width_, (head + 1) * head_width_};
      Batch batch{.groups = groups.size(),
                  .first_entry = entries.begin,
                  .readable = readable.size(),
                  .bounds = stage.bounds.data(),
                  .weights = stage_weights(head, readable, stage),
                  .x = job_.x.from(slab.number, 0, columns.begin * element_bytes_),
                  .places = stage.places.data(),
                  .sources = unstaged_ == nullptr ? nullptr : unstaged_ + entries.begin,
                  .lines_in_flight = lines_in_flight_,
                  .far_column = far_column_,
                  .far_entries = far_entries_,
                  .shifts = has_shifts ? job_.shifts + groups.begin : nullptr,
                  .to = destination(slab, groups.begin, columns),
                  .partial = nullptr};
      if (slot != kNoSlot) {
        batch.partial = partials_.from(slab.number, slot, columns.begin * wide_bytes_).data;
        batch.to.arg = partial_args_.from(slab.number, slot, columns.begin * arg_bytes_);
      }
      (is_column() ? kernel_.reduce_column : kernel_.reduce)(batch);
    }
  }

  const void* stage_weights(std::int64_t head, Range entries, Stage& stage) const {
    if (job_.weights.data == nullptr) {
      if (entries.size() <= stage.ones) return stage.weights.data();
      stage.ones = entries.size();
    }
    return kernel_.stage_weights(job_.weights, head, job_.ids, entries.begin, entries.size(),
                                 stage.weights.data());
  }

  Destination destination(const Slab& slab, std::int64_t row, Range columns) const {
    const std::int64_t bytes = columns.begin * element_bytes_;
    return {.job = &job_,
            .width = columns.size(),
            .initial = job_.epilogue.initial.from(slab.number, row, bytes),
            .out = job_.out.from(slab.number, row, bytes),
            .arg = job_.arg.from(slab.number, row, columns.begin * arg_bytes_),
            .plain = plain_,
            .stream = stream_};
  }

  static constexpr std::int64_t kNoSlot = -1;

  const Spmm& job_;
  ReduceKernel kernel_;
  std::int64_t element_bytes_;
  std::int64_t wide_bytes_;
  std::int64_t arg_bytes_;
  std::int64_t head_width_;
  bool plain_;
  std::int64_t rows_per_group_;
  bool stream_;
  std::int64_t x_bytes_;
  std::int64_t lines_in_flight_;
  bool far_column_;
  bool far_entries_ = is_column() && are_far_entries(job_.sources.size(), element_bytes_);
  std::int64_t blocks_ahead_;
  const std::int32_t* unstaged_;
  std::int64_t cost_ = 0;

  std::int64_t piece_ = value_of("piece_entries");
  std::int64_t slots_ = 0;  // for pieces, in each slab
  Scratch<std::byte> partial_memory_;
  Scratch<std::byte> arg_memory_;
  Rows partials_;
  Rows partial_args_;
  std::vector<std::atomic<std::int64_t>> pieces_done_;  // in the slot of a group's first piece
};

}  // namespace

void spmm(const Spmm& job) {
  if (job.slabs == 0 || job.groups == 0 || job.width == 0) return;
  assert(job.width % job.weights.heads == 0 && !(job.arg && job.epilogue.initial));
  Reducer{job}.run();
}

}  // namespace sprat::kernels
