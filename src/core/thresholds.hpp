// Every size, density, width and thread count at which the library takes another path.
//
// Tests move a threshold to its second value, which sends their small inputs down the far side, and
// they check that both sides of each were taken. A size that is compiled into a tile or a buffer
// cannot move, so it stays beside that code, and tests cross it with inputs that are large enough.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sprat {

struct ThresholdValues {
  std::string_view name;
  std::int64_t usual;
  std::int64_t moved;
};

// clang-format off
inline constexpr auto kThresholds = std::to_array<ThresholdValues>({
    // These fix the order of sums, so a new value changes the bits of results.

    // A group of twice this many entries is reduced in pieces, which threads can share.
    {"piece_entries", 1024, 2},
    // So is the gradient of a source with more entries than this.
    {"source_piece_entries", 1024, 2},
    // A scatter with few lanes is cut into chunks of at least this many entries.
    {"chunk_entries", 1 << 14, 1},
    // From this many lanes side by side, threads share those, and each has its own cache lines.
    {"adjacent_lanes", 64, 4},
    // The same for lanes that lie one after another.
    {"separate_lanes", 8, 3},
    // From this many slots for each entry, a scatter visits only those that are named.
    {"slots_per_entry", 4, 1},
    // From this many slots for each value, a pass over them all to group the rows is not repaid.
    {"slots_per_value", 4, 1},
    // Narrower rows are sent to their groups as they come, as visiting them costs more than sums.
    {"grouped_width", 4, 1},
    // Both gradients of a product come from one pass if the width is a multiple of this.
    {"one_pass_width", 16, 1},

    // Threads.

    // A task has at least this much work, in items of about a nanosecond.
    {"task_work", 1 << 14, 2},
    // A counting sort takes threads from this many entries. Below, one core's cache holds the
    // result, and a distant core's wait for it is not repaid. Each gets an eighth or more.
    {"threaded_sort_entries", 1 << 17, 4},
    // A bucket with more entries than this, and than half a thread's share, is sorted by them all.
    {"crowded_bucket", 1 << 16, 2},
    // With more threads for each chunk of a 1-d scatter, its entries are first dealt by slot.
    {"threads_per_chunk", 4, 0},
    // Sorting a row's products is this many times the work of a table, so it needs more threads.
    {"long_row_cost", 8, 0},
    // And it needs more products than this.
    {"long_row_products", 1 << 16, 8},

    // Sorts and tables.

    // A table may have four places for each entry, and for this many more. Then keys are sorted.
    {"table_allowance", 1024, -(std::int64_t{1} << 62)},
    // A key with more bits is sorted in several passes.
    {"digit_bits", 20, 2},
    // Up to this many digits, the line that a counting sort is writing for each stays in the cache.
    {"few_digits", 1024, 2},
    // So it does unless this many of 32 sampled digits have no neighbour among the next.
    {"lone_samples", 8, 1},
    // With more digits in all its threads' histograms, a sort first deals the entries into buckets.
    {"cached_digits", 1 << 18, 16},
    // So it does with more entries than this.
    {"cached_entries", 1 << 22, 8},
    // But never with only this many.
    {"few_entries", 1 << 14, 2},
    // A longer line is sorted by its digits, and not by comparing all pairs.
    {"short_line", 64, 3},
    // An operand of a sum with this many times fewer entries may well lie within the other.
    {"lopsided", 3, 1},

    // Caches, of which the last level is taken to keep 16 MiB, and a core's own 1 MiB.

    // A result of this many bytes would only flush the cache, so it bypasses that.
    {"streamed_bytes", 16 << 20, 1},
    // Rows from a larger operand come from memory, and are prefetched from further ahead.
    {"far_rows_bytes", 16 << 20, 128},
    // The same for one column, which is otherwise not prefetched.
    {"far_column_bytes", 12 << 20, 16},
    // The same for the entries of a matrix, in SpMV.
    {"far_entries_bytes", 16 << 20, 64},
    // The same for the right operand of sparse @ sparse.
    {"far_sparse_bytes", 16 << 20, 16},
    // The same for the slots of a scatter.
    {"far_slots_bytes", 8 << 20, 16},
    // From this many entries, a counting sort prefetches where it will write.
    {"far_sorted_entries", 1 << 19, 12},
    // Narrow rows from an operand of up to this size are read too quickly to repay staging. So are
    // those of a larger one, unless they jump about.
    {"unstaged_bytes", 8 << 20, 16},
    // The rows of a dot are not prefetched from an operand of up to this size.
    {"near_rows_bytes", 1 << 20, 16},

    // Widths.

    // A transposing copy goes by tiles from this width.
    {"tiled_width", 8, 2},
    // An assignment has no arithmetic to save, so only rows this wide repay grouping.
    {"assigned_width", 8, 1},
    // From this width, an arg that is shortened to bytes saves a cache line.
    {"short_arg_width", 32, 1},

    // SpMV.

    // A pattern's runs of shifted rows are kept, if this many of 32 sampled rows start one.
    {"shifted_samples", 16, 0},

    // Narrow rows are summed past each group's end, with fewer entries for each change in length.
    {"ragged_group_entries", 16, 2},

    // Lines of a transposed SpMV, by their entries for each change in their length.

    // With fewer, the ends of lines are mispredicted so often that one flat loop is faster.
    {"ragged_entries", 7, 2},
    // With this many, an unrolled loop repays its second branch.
    {"even_entries", 32, 4},

    // Edge programs.

    // From this many edges for each node, a formula of one end's rows is run on the nodes.
    {"hoisted_edges_per_node", 2, 1},

    // Memory.

    // A product's largest entries are counted first, if they could outnumber its factors' by this.
    {"spare_entries", 1 << 24, -(std::int64_t{1} << 62)},
    // An index of this size needs int64.
    {"wide_index", std::int64_t{1} << 31, 5},
#ifdef SPRAT_SANITIZE
    // A sanitizer sees only the heap.
    {"block_bytes", 1 << 30, 1 << 14},
#else
    // From about here up, malloc returns freed memory to the system, so blocks are mapped and kept.
    {"block_bytes", 1 << 17, 1 << 14},
#endif
});
// clang-format on

/// A row of `kThresholds`. A name that is not there does not compile.
struct Threshold {
  consteval Threshold(const char* name) {
    while (kThresholds.at(row).name != name) ++row;
  }

  std::size_t row = 0;
};

// Each of these is a call, so it belongs outside the loop over elements.

std::int64_t value_of(Threshold threshold) noexcept;
/// `size >= threshold`. It notes which side was taken.
bool reaches(std::int64_t size, Threshold threshold) noexcept;
/// `size > threshold`, likewise.
bool exceeds(std::int64_t size, Threshold threshold) noexcept;

// For tests, while no operation is running.

void move_threshold(std::size_t row, bool moved);

struct Sides {
  bool below;
  bool above;
};

/// The sides that were taken since this was last asked.
Sides collect_sides(std::size_t row);

}  // namespace sprat
