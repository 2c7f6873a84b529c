// Method. A table turns four steps at a time into a list for each operand. In a union, that says
// where each of its entries goes. In an intersection, it says which of them are kept. By these
// lists a block of each operand's values is lined up with the result, for the map engine to
// combine.
//
// Workspace: a block of values for each operand.
#include "kernels/merge/replay.hpp"

#include <algorithm>

#include "core/memory.hpp"
#include "core/shape.hpp"
#include "kernels/index/row_copy.hpp"
#include "platform/compiler.hpp"

namespace sprat::kernels {
namespace {

constexpr std::int64_t kMostSteps = 1024;
constexpr std::int64_t kBlockBytes = 8 << 10;

// `count` rising places among `among`.
template <std::size_t kRoom>
struct Places {
  std::array<std::int32_t, kRoom> at;
  std::int32_t count;
  std::int32_t among;
};

// For each operand. It is looked up by two bits for each step.
using Table = std::array<std::array<Places<kStepsTogether>, 2>, 1 << 2 * kStepsTogether>;

constexpr Table make_table(Keep keep) {
  Table table{};
  for (std::size_t steps = 0; steps < table.size(); ++steps) {
    for (const std::size_t own : {kFromFirst, kFromSecond}) {
      auto& places = table[steps][own - 1];
      for (std::size_t rest = steps; rest != 0; rest /= 4) {
        const std::size_t step = rest % 4;
        const bool takes = (step & own) != 0;
        const bool is_kept = keep == Keep::either ? step != 0 : step == kFromFirst + kFromSecond;
        if (takes && is_kept) places.at.data()[places.count++] = places.among;
        places.among += (keep == Keep::either ? is_kept : takes) ? 1 : 0;
      }
    }
  }
  return table;
}

template <Keep kKeep>
class List {
 public:
  List(const std::uint8_t* steps, std::int64_t count, std::size_t operand) {
    static constexpr Table kTable = make_table(kKeep);
    std::int64_t found = 0;
    std::int32_t among = 0;
    for (const std::uint8_t* step = steps; step < steps + count; step += kStepsTogether) {
      // The product gathers the two low bits of each byte in its top byte.
      const auto bytes =
          static_cast<std::uint32_t>(step[0] | step[1] << 8 | step[2] << 16 | step[3] << 24);
      const auto four = kTable[bytes * 0x01041040U >> 24][operand];
      std::ranges::transform(four.at, places_.at.data() + found,
                             [among](std::int32_t at) { return among + at; });
      found += four.count;
      among += four.among;
    }
    places_.count = static_cast<std::int32_t>(found);
    places_.among = among;
  }

  std::int64_t taken() const { return kKeep == Keep::either ? places_.count : places_.among; }
  std::int64_t made() const { return kKeep == Keep::either ? places_.among : places_.count; }

  // From the operand's rows, starting at `first`, into the result's places.
  void move(const Array& rows, std::int64_t first, std::int64_t bytes, std::byte* to) const {
    const std::byte* from = static_cast<const std::byte*>(rows.data()) + first * bytes;
    with_row_copier(bytes, [&](auto copy) { move_by(copy, from, bytes, to); });
  }

 private:
  // A function of its own, since in a lambda each store might change what that has captured.
  template <class Copy>
  void move_by(Copy copy, const std::byte* from, std::int64_t bytes, std::byte* to) const {
    const std::int32_t* const at = places_.at.data();
    const std::int64_t count = places_.count;
    SPRAT_UNROLL_BY(4)
    for (std::int64_t p = 0; p < count; ++p) {
      copy(to + (kKeep == Keep::either ? at[p] : p) * bytes,
           from + (kKeep == Keep::either ? p : at[p]) * bytes);
    }
  }

  Places<kMostSteps + kStepsTogether> places_;
};

std::int64_t row_bytes(const Array& values) {
  return volume(values.shape().after(1)) * size_of(values.dtype());
}

std::int64_t steps_in_block(std::int64_t bytes) {
  return std::min(round_up(kBlockBytes / (bytes + 1) + 1, kStepsTogether), kMostSteps);
}

template <Keep kKeep>
void replay_as(StepRun steps, std::span<const MergedCoordinate> coordinates, const MapBinary& job,
               std::byte* workspace) {
  const std::array values{&job.x.values, &std::get<Operand>(job.y).values};
  const std::int64_t bytes = row_bytes(job.out);
  const std::int64_t block = steps_in_block(bytes);
  const std::array lined_up{workspace, workspace + std::min(block, steps.count) * bytes};

  for (std::int64_t done = 0; done < steps.count; done += block) {
    std::int64_t made = 0;
    for (const std::size_t operand : {0U, 1U}) {
      const List<kKeep> list{steps.data + done, std::min(block, steps.count - done), operand};
      made = list.made();
      for (const auto& [from, to] : coordinates) {
        if (kKeep == Keep::both && operand == 1) break;  // the first has given them all
        const std::int64_t size = size_of(to.dtype());
        list.move(from[operand], steps.from[operand], size,
                  static_cast<std::byte*>(to.mutable_data()) + steps.to * size);
      }
      if (kKeep == Keep::either) std::fill_n(lined_up[operand], made * bytes, std::byte{});
      if (bytes > 0) list.move(*values[operand], steps.from[operand], bytes, lined_up[operand]);
      steps.from[operand] += list.taken();
    }
    map_binary_rows(job, {steps.to, steps.to + made}, lined_up[0], lined_up[1]);
    steps.to += made;
  }
}

}  // namespace

std::int64_t replay_workspace(std::int64_t steps, const MapBinary& values) {
  const std::int64_t bytes = row_bytes(values.out);
  return round_up(2 * std::min(steps_in_block(bytes), steps) * bytes, kCacheLine);
}

void replay(Keep keep, StepRun steps, std::span<const MergedCoordinate> coordinates,
            const MapBinary& values, std::byte* workspace) {
  const auto run = keep == Keep::both ? replay_as<Keep::both> : replay_as<Keep::either>;
  run(steps, coordinates, values, workspace);
}

}  // namespace sprat::kernels
