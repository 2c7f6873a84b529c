// Each node's neighbours, as the samplers read them.
//
// Unlike other engines' operands these are not checked first, since that would cost a pass over the
// graph for each sample. Each number is checked as it is read. A bad one is noted and replaced by a
// harmless one, and the caller throws before it uses the result.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>

#include "core/parallel.hpp"
#include "core/shape.hpp"
#include "kernels/views.hpp"
#include "platform/compiler.hpp"

namespace sprat::kernels {

struct Flaw {
  enum Kind : std::uint8_t { offsets, neighbor, weight, time, kinds };

  Kind kind;
  std::int64_t place;  ///< A node for `offsets`, and a position for the others.
};

class Lists {
 public:
  /// Reads element `i` of an array of any real dtype.
  using ReadWeight = double (*)(const void* weights, std::int64_t i) noexcept;

  Indices offsets;
  Indices neighbors;
  std::int64_t limit = kTooLarge;  ///< Of the neighbours' numbers.
  Indices ids = {};                ///< Of the edges.
  const void* weights = nullptr;
  ReadWeight read_weight = nullptr;
  /// Of the positions, or else of the neighbours. They rise along each list.
  Indices times = {};
  bool times_are_of_nodes = false;

  /// The positions of a node's list. A node past the last list has none.
  Range of(std::int64_t node) const noexcept {
    if (node >= offsets.size() - 1) return {0, 0};
    const Range list{offsets[node], offsets[node + 1]};
    if (0 <= list.begin && list.begin <= list.end && list.end <= neighbors.size()) return list;
    note(Flaw::offsets, node);
    return {0, 0};
  }

  /// The part of a list that is no later than `latest`.
  Range until(Range list, std::int64_t latest) const noexcept {
    std::int64_t end = list.begin;
    for (std::int64_t later = list.end; end < later;) {
      const std::int64_t middle = end + (later - end) / 2;
      if (time(middle) <= latest) {
        end = middle + 1;
      } else {
        later = middle;
      }
    }
    return {list.begin, end};
  }

  std::int64_t neighbor(std::int64_t p) const noexcept {
    const std::int64_t node = neighbors[p];
    if (0 <= node && node < limit) return node;
    note(Flaw::neighbor, p);
    return 0;
  }

  double weight(std::int64_t p) const noexcept {
    const double weight = read_weight(weights, p);
    if (0 <= weight && weight <= std::numeric_limits<double>::max()) return weight;
    note(Flaw::weight, p);
    return 0;
  }

  std::int64_t time(std::int64_t p) const noexcept {
    return times[times_are_of_nodes ? neighbor(p) : p];
  }

  /// Keeps the first by place, so that the threads do not decide which.
  [[gnu::cold]] void note(Flaw::Kind kind, std::int64_t place) const noexcept {
    atomic_min(first_flaw_, place * Flaw::kinds + kind);
  }

  std::optional<Flaw> flaw() const noexcept {
    const std::int64_t code = first_flaw_;
    if (code == kTooLarge) return std::nullopt;
    return Flaw{static_cast<Flaw::Kind>(code % Flaw::kinds), code / Flaw::kinds};
  }

 private:
  mutable std::atomic<std::int64_t> first_flaw_ = kTooLarge;
};

}  // namespace sprat::kernels
