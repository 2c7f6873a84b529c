// Method. The positions are cut into pieces of a fixed length, which the workers share. A group
// that began in an earlier piece is reduced into that piece's *carry*, and the carries are folded
// in afterwards, pairwise. So one long group is shared too, and no sum depends on the threads.
#include "kernels/edge_program/sinks.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/edge_program/sinks.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/thresholds.hpp"
#include "kernels/edge_program/interpreter-inl.hpp"
#include "kernels/pairwise.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

template <class T>
T* row_of(const Array& out, std::int64_t row) {
  return static_cast<T*>(const_cast<void*>(out.data())) + row * out.strides()[0];
}

// The last group that starts at or before a position, which so holds it.
std::int64_t group_at(Indices offsets, std::int64_t position) {
  return offsets.visit([&](const auto* first) {
    return std::upper_bound(first, first + offsets.size(), position) - first - 1;
  });
}

template <class T>
struct Pass {
  // Calls `body(interpreter, piece, features)` for each piece and tile. One worker has all the
  // tiles of a piece, in order.
  template <class Body>
  void for_each_tile(const Body& body) const {
    const EdgeProgram& program = compiled.program;
    const std::int64_t pieces = ceil_div(program.edges, piece);
    const std::int64_t work = program.edges * program.width / 8 * std::ssize(program.steps);
    const std::int64_t tasks = std::min(pieces, task_count(work, kLightGrain));
    const std::int64_t workers = worker_count(tasks);
    std::vector<Interpreter<T>> interpreters;
    interpreters.reserve(static_cast<std::size_t>(workers));
    for (std::int64_t w = 0; w < workers; ++w) interpreters.emplace_back(compiled);
    if (workers == 0) return;
    parallel_workers(workers, tasks, [&](std::int64_t worker, std::int64_t task) HWY_ATTR {
      Interpreter<T>& interpreter = interpreters[static_cast<std::size_t>(worker)];
      const Range share = share_of(pieces, tasks, task);
      for (std::int64_t i = share.begin; i < share.end; ++i) {
        for (std::int64_t f = 0; f < program.width; f += compiled.tile) {
          const Range features{f, std::min(f + compiled.tile, program.width)};
          interpreter.start_tile(features);
          body(interpreter, Range{i * piece, std::min((i + 1) * piece, program.edges)}, features);
        }
      }
    });
  }

  // Calls `body(block, features, values, prefetches)` for each block of positions and tile.
  template <class Body>
  void for_each_block(const Body& body) const {
    for_each_tile([&](Interpreter<T>& interpreter, Range positions, Range features) HWY_ATTR {
      for (std::int64_t p = positions.begin; p < positions.end; p += compiled.block) {
        const Range block{p, std::min(p + compiled.block, positions.end)};
        const T* const* values = interpreter.run(block, nullptr);
        body(block, features, values, interpreter.prefetches());
      }
    });
  }

  // Calls `body(position, features, values)` for each position and tile.
  template <class Body>
  void for_each_edge(const Body& body) const {
    for_each_block([&](Range block, Range features, const T* const* values, Prefetches prefetches)
                       HWY_ATTR {
                         for (std::int64_t e = 0; e < block.size(); ++e) {
                           prefetches.issue();
                           body(block.begin + e, features, values[e]);
                         }
                       });
  }

  template <class S>
  void store() const {
    for_each_edge([&](std::int64_t position, Range features, const T* values) HWY_ATTR {
      S* to = row_of<S>(sink.out, position) + features.begin;
      std::int64_t f = 0;
      for (; f + kLanes <= features.size(); f += kLanes) narrow<kLanes>(values + f, to + f);
      if (f + kLanes / 2 <= features.size()) {
        narrow<kLanes / 2>(values + f, to + f);
        f += kLanes / 2;
      }
      for (; f < features.size(); ++f) to[f] = convert<S>(values[f]);
    });
  }

  void sum_features() const {
    const std::int64_t run = compiled.program.width / sink.out.size(1);
    for_each_edge([&](std::int64_t position, Range features, const T* values) HWY_ATTR {
      T* sums = row_of<T>(sink.out, position);
      for (std::int64_t head = features.begin == 0 ? 0 : features.begin / run;
           head * run < features.end; ++head) {
        const std::int64_t first = std::max(head * run, features.begin);
        const std::int64_t count = std::min((head + 1) * run, features.end) - first;
        const T sum = sum_of(values + (first - features.begin), count);
        sums[head] = first == head * run ? sum : sums[head] + sum;
      }
    });
  }

  static HWY_INLINE T sum_of(const T* values, std::int64_t count) {
    const Tag<T> d;
    T sum = 0;
    std::int64_t f = 0;
    if (count >= kLanes) {
      Vector<T> sums = hn::Zero(d);
      for (; f + kLanes <= count; f += kLanes) sums = hn::Add(sums, hn::LoadU(d, values + f));
      sum = hn::GetLane(hn::SumOfLanes(d, sums));
    }
    for (; f < count; ++f) sum += values[f];
    return sum;
  }

  void dot_products() const {
    const Array& rows = *sink.factor;
    const T* first = row_of<T>(rows, 0);
    const std::int64_t count = rows.size(0);
    const std::int64_t stride = rows.strides()[0];
    for_each_edge([&](std::int64_t position, Range features, const T* values) HWY_ATTR {
      T* dots = row_of<T>(sink.out, position);
      Dots<T>{values, first + features.begin, stride, features.size()}.emit(
          0, count,
          [&](std::int64_t k, T dot) { dots[k] = features.begin == 0 ? dot : dots[k] + dot; });
    });
  }

  // Each piece has sums of its own, to which each of its blocks is added.
  void weighted_sums() const {
    const Tag<T> d;
    const Array& weights = *sink.factor;
    const std::int64_t count = weights.size(1);
    const std::int64_t padded = round_up(compiled.program.width, kLanes);
    const std::int64_t size = (count + 1) * padded;
    const std::int64_t pieces = std::max<std::int64_t>(ceil_div(compiled.program.edges, piece), 1);
    const Scratch<T> sums{pieces * size};
    std::fill_n(sums.data(), pieces * size, T{});
    const T one = 1;
    for_each_block(
        [&](Range block, Range features, const T* const* values, Prefetches prefetches) HWY_ATTR {
          T* own = &sums[block.begin / piece * size + features.begin];
          for (std::int64_t k = 0, issued = 0; k <= count; ++k, own += padded) {
            for (; issued * (count + 1) < (k + 1) * block.size(); ++issued) prefetches.issue();
            Combination<T> terms{&one, 0, values, block.size()};
            if (k < count) {
              terms.weights = row_of<T>(weights, block.begin) + k * weights.strides()[1];
              terms.stride = weights.strides()[0];
            }
            terms.emit(0, round_up(features.size(), kLanes),
                       [&](std::int64_t f, Vector<T> sum)
                           HWY_ATTR { hn::Store(hn::Add(hn::Load(d, own + f), sum), d, own + f); });
          }
        });
    fold_pairwise(pieces, [&](std::int64_t earlier, std::int64_t later) HWY_ATTR {
      for (std::int64_t i = 0; i < size; ++i) sums[earlier * size + i] += sums[later * size + i];
    });
    for (std::int64_t k = 0; k <= count; ++k)
      std::copy_n(&sums[k * padded], compiled.program.width, row_of<T>(sink.out, k));
  }

  template <Opcode kFold>
  void reduce() const {
    const std::int64_t width = compiled.program.width;
    const Indices offsets = sink.offsets;
    const Scratch<T> carries{ceil_div(compiled.program.edges, piece) * width};
    for_each_tile([&](Interpreter<T>& interpreter, Range positions, Range features) HWY_ATTR {
      reduce_piece<kFold>(interpreter, positions, features,
                          &carries[positions.begin / piece * width]);
    });
    fold_carries<kFold>(carries.data());
    parallel_ranges(sink.out.size(0), kLightGrain, [&](Range groups) {
      for (std::int64_t g = groups.begin; g < groups.end; ++g) {
        if (offsets[g] != offsets[g + 1]) continue;
        T* row = row_of<T>(sink.out, g);
        const T* initial = initial_row(g);
        if (initial == nullptr) {
          std::fill_n(row, width, T{kFold == Opcode::mul});
        } else if (initial != row) {
          std::copy_n(initial, width, row);
        }
      }
    });
  }

  template <Opcode kFold>
  void reduce_piece(Interpreter<T>& interpreter, Range positions, Range features, T* carry) const {
    const Tag<T> d;
    const Indices offsets = sink.offsets;
    alignas(kCacheLine) std::array<T, kTileOf<T>> tile;
    std::array<std::int64_t, kBlockEdges> of_block;
    T* totals = tile.data();
    std::int64_t* groups = of_block.data();
    const std::int64_t size = features.size();
    const std::int64_t padded = round_up(size, kLanes);
    const auto finish = [&](std::int64_t group) HWY_ATTR {
      const bool is_carried = offsets[group] < positions.begin;
      T* to = (is_carried ? carry : row_of<T>(sink.out, group)) + features.begin;
      const T* initial = is_carried ? nullptr : initial_row(group);
      std::int64_t f = 0;
      for (; f + kLanes <= size; f += kLanes) {
        const Vector<T> total = hn::Load(d, &totals[f]);
        hn::StoreU(initial ? hn::Add(total, hn::LoadU(d, initial + features.begin + f)) : total, d,
                   to + f);
      }
      for (; f < size; ++f) to[f] = initial ? totals[f] + initial[features.begin + f] : totals[f];
    };
    std::int64_t next = group_at(offsets, positions.begin);
    std::int64_t open = -1;
    for (std::int64_t p = positions.begin; p < positions.end; p += compiled.block) {
      const Range block{p, std::min(p + compiled.block, positions.end)};
      for (std::int64_t e = 0; e < block.size(); ++e) {
        while (offsets[next + 1] <= p + e) ++next;
        groups[e] = next;
      }
      const T* const* values = interpreter.run(block, groups);
      Prefetches prefetches = interpreter.prefetches();
      for (std::int64_t e = 0; e < block.size(); ++e) {
        const T* row = values[e];
        prefetches.issue();
        if (groups[e] == open) {
          for_each_vector<T>(padded, [&](std::int64_t f) HWY_ATTR {
            hn::Store(formula<kFold>(&totals[f], row + f, row), d, &totals[f]);
          });
          continue;
        }
        if (open >= 0) finish(open);
        open = groups[e];
        for_each_vector<T>(padded, [&](std::int64_t f) HWY_ATTR {
          hn::Store(hn::LoadU(d, row + f), d, &totals[f]);
        });
      }
    }
    finish(open);
  }

  const T* initial_row(std::int64_t group) const {
    return sink.initial == nullptr ? nullptr : row_of<T>(*sink.initial, group);
  }

  template <Opcode kFold>
  void fold_carries(T* carries) const {
    const Indices offsets = sink.offsets;
    for (std::int64_t first = 1; first * piece < compiled.program.edges;) {
      const std::int64_t group = group_at(offsets, first * piece);
      if (offsets[group] == first * piece) {
        ++first;
        continue;
      }
      const std::int64_t end = ceil_div(offsets[group + 1], piece);
      const auto carry = [&](std::int64_t i)
                             HWY_ATTR { return carries + (first + i) * compiled.program.width; };
      fold_pairwise(end - first, [&](std::int64_t earlier, std::int64_t later)
                                     HWY_ATTR { fold_row<kFold>(carry(later), carry(earlier)); });
      fold_row<kFold>(carry(0), row_of<T>(sink.out, group));
      first = end;
    }
  }

  template <Opcode kFold>
  void fold_row(const T* from, T* to) const {
    for (std::int64_t f = 0; f < compiled.program.width; ++f) {
      if constexpr (kFold == Opcode::add || kFold == Opcode::mul) {
        to[f] = kFold == Opcode::add ? to[f] + from[f] : to[f] * from[f];
      } else {
        constexpr bool kIsMax = kFold == Opcode::maximum;
        to[f] = ScalarLanes<T>::template extreme<kIsMax>(to[f], from[f]);
      }
    }
  }

  void run() const {
    if (sink.kind == Sink::Kind::store) {
      visit_stored<T>(sink.out.dtype(),
                      [&]<class S>(std::type_identity<S>) HWY_ATTR { store<S>(); });
    } else if (sink.kind == Sink::Kind::sum_features) {
      sum_features();
    } else if (sink.kind == Sink::Kind::dot_products) {
      dot_products();
    } else if (sink.kind == Sink::Kind::weighted_sums) {
      weighted_sums();
    } else if (sink.reduce == Reduce::prod) {
      reduce<Opcode::mul>();
    } else if (sink.reduce == Reduce::max) {
      reduce<Opcode::maximum>();
    } else if (sink.reduce == Reduce::min) {
      reduce<Opcode::minimum>();
    } else {
      reduce<Opcode::add>();
    }
  }

  static constexpr std::int64_t kLanes = kLanesOf<T>;

  Compiled<T> compiled;
  const Sink& sink;
  // Longer where a piece has many rows of sums, so that those take no more room than carries do.
  std::int64_t piece =
      value_of("piece_entries") * (sink.kind == Sink::Kind::weighted_sums ? sink.out.size(0) : 1);
};

void interpret_on_target(const EdgeProgram& program, const Sink& sink) {
  if (program.dtype == DType::float32) return Pass<float>{Compiled<float>{program}, sink}.run();
  Pass<double>{Compiled<double>{program}, sink}.run();
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

void interpret(const EdgeProgram& program, const Sink& sink) {
  SPRAT_DISPATCH(interpret_on_target)(program, sink);
}

}  // namespace sprat::kernels
#endif
