// Between the grouped-reduce driver, which is compiled once, and its arithmetic, which is compiled
// for each dtype and instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/parallel.hpp"
#include "kernels/cache.hpp"
#include "kernels/spmm/spmm.hpp"

namespace sprat::kernels {

/// A batch has fewer entries than this, and no more groups than that.
inline constexpr std::int64_t kBatchEntries = 2048;
inline constexpr std::int64_t kBatchGroups = 512;
/// One column is summed for this many groups at once. It is gathered for that many entries, and so
/// are the narrow rows of ragged groups.
inline constexpr int kGroupsTogether = 4;
inline constexpr int kGatheredLanes = 4;
/// The entries past a batch's last that may be taken or prefetched.
inline constexpr std::int64_t kSparePlaces = kGatheredLanes + kMostRowsAhead;
/// Rows of at most this many bytes are read too quickly for staging and prefetching to be free.
inline constexpr std::int64_t kNarrowBytes = 64;

/// Where the results of some consecutive groups go.
struct Destination {
  const Spmm* job;
  std::int64_t width;
  ConstRows initial;
  Rows out;
  Rows arg;
  bool plain;   ///< No initial rows and no scaling.
  bool stream;  ///< Bypass the cache. The rows are aligned to cache lines.
};

/// Consecutive groups, decoded into one form whatever the index dtype, strides and indirections.
struct Batch {
  std::int64_t groups;
  std::int64_t first_entry;
  /// The entries that have a source and a weight: its own, and up to `kGatheredLanes` more.
  std::int64_t readable;
  /// `groups + 1` offsets, counted from `first_entry`. The last comes `kGroupsTogether` times.
  const std::int32_t* bounds;
  const void* weights;  ///< Each entry's weight, in the wide type.
  ConstRows x;
  const std::int64_t* places;    ///< Each entry's row, in bytes, and `kSparePlaces` more.
  const std::int32_t* sources;   ///< If set, which needs narrow rows, it replaces `places`.
  std::int64_t lines_in_flight;  ///< How far ahead to prefetch.
  bool far_column;               ///< Whether one column is to be prefetched too.
  bool far_entries;              ///< And whether its sources and weights are.
  const bool* shifts;            ///< The job's, from its first group on. A piece has none.
  Destination to;
  /// If set, the one group is a piece: its wide, unfinished result goes here, in place of `to.out`.
  void* partial;
};

inline bool is_mostly_empty(const Batch& batch) {
  return 2 * std::int64_t{batch.bounds[batch.groups]} < batch.groups;
}

/// Writes the groups that have entries, and perhaps one more, without a branch. Returns how many.
inline std::int64_t list_filled(const Batch& batch, std::int32_t* filled) {
  const std::int32_t* bounds = batch.bounds;
  std::int64_t count = 0;
  for (std::int32_t g = 0, groups = static_cast<std::int32_t>(batch.groups); g < groups; ++g) {
    filled[count] = g;
    count += bounds[g] != bounds[g + 1] ? 1 : 0;
  }
  return count;
}

/// One group whose entries are blocks, or a piece of one.
struct BlockLine {
  Range entries;
  ConstRows x;
  std::int64_t blocks_ahead;  ///< How far ahead to prefetch.
  Destination to;             ///< From its first row on.
  void* partial;              ///< As in `Batch`, with one row after another.
};

/// The partial results of one long group, in order.
struct Pieces {
  std::int64_t count;
  std::int64_t entries;
  Rows partials;
  Rows args;
  Destination to;
};

struct ReduceKernel {
  /// Writes the `Batch::bounds` of `groups` groups.
  void (*stage_bounds)(Indices offsets, std::int64_t groups, std::int32_t* bounds);
  /// Writes the `Batch::places` of `entries`. Only `all` exist, and later ones get 0.
  void (*stage_places)(Indices sources, Range entries, std::int64_t all, std::int64_t row_stride,
                       std::int64_t* places);
  /// Returns some `Batch::weights`: in place if they have that form, or else written to `buffer`.
  const void* (*stage_weights)(const Weights& weights, std::int64_t head, Indices ids,
                               std::int64_t first, std::int64_t count, void* buffer);
  void (*reduce)(const Batch& batch);
  /// Optional: `reduce` for a width of 1. It reads the job's sources, and needs no `places`.
  void (*reduce_column)(const Batch& batch) = nullptr;
  /// For sums of floating-point values.
  void (*reduce_block_line)(const BlockLine& line) = nullptr;
  void (*merge)(const Pieces& pieces);
  /// Orders this thread's streaming stores before whatever it does next.
  void (*fence)();
};

/// Defined in this folder's source file for `T`. It uses the active instruction set.
template <class T>
ReduceKernel tuned_reduce_kernel(Reduce reduce, bool with_arg);
template <class T>
ReduceKernel complex_sum_kernel();

ReduceKernel reduce_kernel(DType dtype, Reduce reduce, bool with_arg);

}  // namespace sprat::kernels
