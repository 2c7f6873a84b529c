// Method. A *register* holds one step's value for a block of edges x a tile of features, in 4 KiB,
// and is reused once that value is dead. So a program stays in the L1 cache, and each step is
// dispatched once for a block. A value is a pointer for each edge, so a load of contiguous rows
// copies nothing, and a constant is one row.
//
// Steps work on whole vectors, so every element takes the same code. A wide row is padded, with
// whatever follows it. Narrow rows would be mostly padding, so they are *packed* end to end, and a
// step takes a *span* of them for one row. No lane affects another, and no sink keeps the padding.
//
// The next block's rows are prefetched a few cache lines at a time, between the edges of each step.
// All at once, they would stall the arithmetic until they had arrived.
#if defined(SPRAT_KERNELS_EDGE_PROGRAM_INTERPRETER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_EDGE_PROGRAM_INTERPRETER_INL
#undef SPRAT_KERNELS_EDGE_PROGRAM_INTERPRETER_INL
#else
#define SPRAT_KERNELS_EDGE_PROGRAM_INTERPRETER_INL
#endif

#include <algorithm>
#include <array>
#include <vector>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "kernels/edge_program/formulas-inl.hpp"
#include "kernels/edge_program/load-inl.hpp"
#include "kernels/map/unary.hpp"
#include "platform/compiler.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

inline constexpr std::int64_t kRegisterBytes = 4096;
inline constexpr std::int64_t kSpanEdges = 16;  // the most lanes of any vector

/// Calls `body(first feature)` for each vector of a padded row.
template <class T, class Body>
HWY_INLINE void for_each_vector(std::int64_t padded, const Body& body) {
  std::int64_t f = 0;
  for (; f + 4 * kLanesOf<T> <= padded; f += 4 * kLanesOf<T>) {
    SPRAT_UNROLL
    for (std::int64_t v = 0; v < 4; ++v) body(f + v * kLanesOf<T>);
  }
  SPRAT_UNROLL_BY(1)
  for (; f < padded; f += kLanesOf<T>) body(f);
}

/// What the workers share.
template <class T>
struct Compiled {
  static_assert(kSpanEdges % kLanesOf<T> == 0);

  explicit Compiled(const EdgeProgram& given)
      : program(given),
        tile(std::min(pitch_of<T>(given.width, given.width), kTileOf<T>)),
        span(is_packed<T>(given.width) ? kSpanEdges : 1),
        block(std::min(kRegisterBytes / std::int64_t{sizeof(T)} / tile, kBlockEdges) / span *
              span) {
    const std::vector<Step>& steps = program.steps;
    std::vector<std::size_t> last_use(steps.size());
    for (std::size_t s = 0; s < steps.size(); ++s) {
      for (const std::size_t input : steps[s].inputs) last_use[input] = s;
    }
    std::vector<std::int64_t> free;
    for (std::size_t s = 0; s < steps.size(); ++s) {
      for (std::size_t input = 0; input < s; ++input) {
        if (last_use[input] == s && !is_uniform(input)) free.push_back(register_of[input]);
      }
      if (free.empty() || is_uniform(s)) free.push_back(registers++);
      register_of.push_back(free.back());
      free.pop_back();
      const bool is_load = steps[s].opcode == Opcode::load;
      loaders.push_back(is_load ? Loader<T>{steps[s].load, program.width} : Loader<T>{});
      unaries.push_back(steps[s].opcode == Opcode::unary ? map_run(steps[s].unary, program.dtype)
                                                         : nullptr);
    }
  }

  /// Whether it is the same for every edge, and so is set once for a tile.
  bool is_uniform(std::size_t s) const {
    const Step& step = program.steps[s];
    return step.opcode == Opcode::constant ||
           (step.opcode == Opcode::load && step.load.by == RowOf::all);
  }

  const EdgeProgram& program;
  std::int64_t tile;   ///< The most features at a time.
  std::int64_t span;   ///< The edges that a step takes for one row. They fill whole vectors.
  std::int64_t block;  ///< The most edges at a time.
  std::int64_t registers = 0;
  std::vector<std::int64_t> register_of;
  std::vector<Loader<T>> loaders;
  std::vector<MapRun> unaries;
};

/// The cache lines that are yet to be prefetched.
struct Prefetches {
  const std::int64_t* next;
  const std::int64_t* last;
  std::int64_t for_each_edge;

  HWY_INLINE void issue(std::int64_t edges = 1) {
    const std::int64_t* end = next + std::min<std::int64_t>(edges * for_each_edge, last - next);
    for (; next != end; ++next)
      prefetch_line(reinterpret_cast<const void*>(*next));  // NOLINT(performance-no-int-to-ptr)
  }
};

/// One worker's registers.
template <class T>
class Interpreter {
 public:
  explicit Interpreter(const Compiled<T>& compiled)
      : compiled_(compiled),
        steps_(compiled.program.steps),
        registers_(compiled.registers * kRegisterSize),
        values_(steps_.size()),
        lines_of_(steps_.size()),
        lines_((steps_.size() * kBlockEdges + 1) * kMostLines) {}

  void start_tile(Range features) {
    features_ = features;
    pitch_ = pitch_of<T>(compiled_.program.width, features.size());
    std::int64_t lines = 0;
    std::int64_t turns = 1;  // the sink's
    for (std::size_t s = 0; s < steps_.size(); ++s) {
      lines += lines_of_[s] = compiled_.loaders[s].lines_of(features);
      turns += !steps_[s].inputs.empty() && steps_[s].opcode != Opcode::unary;
      T* own = register_at(s);
      const bool is_uniform = compiled_.is_uniform(s);
      const T** values = values_[s].data();
      for (std::int64_t e = 0; e < compiled_.block; ++e)
        values[e] = own + (is_uniform ? 0 : e * pitch_);
      if (steps_[s].opcode == Opcode::constant) {
        std::fill_n(own, compiled_.span * pitch_, static_cast<T>(steps_[s].constant));
      } else if (is_uniform) {
        for (std::int64_t e = 0; e < compiled_.span; ++e)
          compiled_.loaders[s].copy_first_row(features, own + e * pitch_);
      }
    }
    prefetches_.for_each_edge = ceil_div(lines, turns);
  }

  /// What is left for the sink to issue, once for each edge of the block that has been run.
  Prefetches prefetches() const { return prefetches_; }

  /// The program's value at each of a block of positions, whose `groups` a load may need.
  const T* const* run(Range positions, const std::int64_t* groups) {
    const std::int64_t edges = positions.size();
    list_lines({positions.end, std::min(positions.end + edges, compiled_.program.edges)});
    for (std::size_t s = 0; s < steps_.size(); ++s) {
      using enum Opcode;
      switch (steps_[s].opcode) {
        case constant: break;
        case load:
          if (compiled_.is_uniform(s)) break;
          compiled_.loaders[s].load(positions, groups, features_, register_at(s),
                                    values_[s].data());
          break;
        case unary: map_rows(s, edges); break;
        case add: apply<add>(s, edges); break;
        case sub: apply<sub>(s, edges); break;
        case mul: apply<mul>(s, edges); break;
        case div: apply<div>(s, edges); break;
        case maximum: apply<maximum>(s, edges); break;
        case minimum: apply<minimum>(s, edges); break;
        case less: apply<less>(s, edges); break;
        case less_equal: apply<less_equal>(s, edges); break;
        case equal: apply<equal>(s, edges); break;
        case where: apply<where>(s, edges); break;
        case exp: apply<exp>(s, edges); break;
        case log: apply<log>(s, edges); break;
        case cos: apply<cos>(s, edges); break;
        case sigmoid: apply<sigmoid>(s, edges); break;
        case float16:
          if constexpr (std::is_same_v<T, float>) apply<float16>(s, edges);
          break;
        case bfloat16:
          if constexpr (std::is_same_v<T, float>) apply<bfloat16>(s, edges);
          break;
      }
    }
    return values_.back().data();
  }

 private:
  // Not a multiple of 4 KiB, at which a CPU takes a store and a load for the same address.
  static constexpr std::int64_t kRegisterSize = (kRegisterBytes + 5 * kCacheLine) / sizeof(T);

  T* register_at(std::size_t s) const {
    return registers_.data() + compiled_.register_of[s] * kRegisterSize;
  }

  void list_lines(Range positions) {
    std::int64_t* end = lines_.data();
    for (std::size_t s = 0; s < steps_.size(); ++s) {
      if (lines_of_[s] > 0)
        end = compiled_.loaders[s].list_lines(positions, features_, lines_of_[s], end);
    }
    prefetches_.next = lines_.data();
    prefetches_.last = end;
  }

  template <Opcode kOpcode>
  void apply(std::size_t s, std::int64_t edges) {
    const std::vector<std::size_t>& inputs = steps_[s].inputs;
    const T* const* first = values_[inputs[0]].data();
    const T* const* second = values_[inputs[std::min<std::size_t>(1, inputs.size() - 1)]].data();
    const T* const* third = values_[inputs.back()].data();
    const std::int64_t span = compiled_.span;
    const std::int64_t size = span * pitch_;
    T* out = register_at(s);
    Prefetches prefetches = prefetches_;
    for (std::int64_t e = 0; e < edges; e += span, out += size) {
      const T* a = first[e];
      const T* b = second[e];
      const T* c = third[e];
      prefetches.issue(span);
      for_each_vector<T>(size, [&](std::int64_t f) HWY_ATTR {
        hn::Store(formula<kOpcode>(a + f, b + f, c + f), Tag<T>{}, out + f);
      });
    }
    prefetches_ = prefetches;
  }

  void map_rows(std::size_t s, std::int64_t edges) {
    const std::size_t input = steps_[s].inputs[0];
    const MapRun map = compiled_.unaries[s];
    const std::int64_t span = compiled_.span;
    if (!steps_[input].inputs.empty())
      return map(register_at(input), register_at(s), round_up(edges, span) * pitch_);
    const T* const* rows = values_[input].data();
    for (std::int64_t e = 0; e < edges; e += span)
      map(rows[e], register_at(s) + e * pitch_, span * pitch_);
  }

  const Compiled<T>& compiled_;
  const std::vector<Step>& steps_;
  Scratch<T> registers_;
  std::vector<std::array<const T*, kBlockEdges>> values_;
  std::vector<std::int64_t> lines_of_;
  std::vector<std::int64_t> lines_;
  Prefetches prefetches_{};
  Range features_{0, 0};
  std::int64_t pitch_ = 0;
};

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
