// The four ways to choose positions from a list: evenly or by weight, with replacement or without.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "core/memory.hpp"
#include "kernels/map/generator.hpp"
#include "kernels/sample/lists.hpp"

namespace sprat::kernels {

/// It has a workspace, so each thread needs its own.
class Chooser {
 public:
  /// For up to `most` choices from each list, of which none is longer than `longest`.
  Chooser(const Lists& lists, bool replace, std::int64_t most, std::int64_t longest)
      : lists_(lists), replace_(replace) {
    if (lists.weights != nullptr) {
      tickets_ = Scratch<Ticket>{replace ? most : std::min(most, longest)};
    } else if (!replace) {
      const std::int64_t words = ceil_div(longest, 64);
      taken_ = Scratch<std::uint64_t>{words};
      std::fill_n(taken_.data(), words, 0);
    }
  }

  /// A position whose weight is 0 is never chosen.
  static std::int64_t count_drawable(const Lists& lists, Range list) noexcept {
    if (lists.weights == nullptr) return list.size();
    std::int64_t count = 0;
    for (std::int64_t p = list.begin; p < list.end; ++p) count += lists.weight(p) > 0 ? 1 : 0;
    return count;
  }

  /// Writes `count` positions to `out`. The list has enough that can be drawn.
  void choose(Range list, std::int64_t count, Generator random, std::int64_t* out) const noexcept {
    if (count == 0) return;
    if (!replace_ && count == list.size()) {
      std::iota(out, out + count, list.begin);
    } else if (lists_.weights != nullptr) {
      replace_ ? weighted_repeating(list, count, random, out)
               : weighted_distinct(list, count, random, out);
    } else if (replace_) {
      std::generate_n(out, count, [&] { return list.begin + random.below(list.size()); });
    } else {
      distinct(list, count, random, out);
    }
  }

 private:
  struct Ticket {
    double key;
    std::int64_t position;

    auto operator<=>(const Ticket&) const = default;
  };

  // Floyd's method: one draw for each choice, however long the list.
  void distinct(Range list, std::int64_t count, Generator random,
                std::int64_t* out) const noexcept {
    std::uint64_t* const taken = taken_.data();
    for (std::int64_t i = 0, last = list.size() - count; i < count; ++i, ++last) {
      const std::int64_t drawn = random.below(last + 1);
      const auto is_taken = static_cast<std::int64_t>(taken[drawn >> 6] >> (drawn & 63) & 1);
      const std::int64_t chosen = drawn + is_taken * (last - drawn);
      taken[chosen >> 6] |= std::uint64_t{1} << (chosen & 63);
      out[i] = list.begin + chosen;
    }
    for (std::int64_t i = 0; i < count; ++i) taken[(out[i] - list.begin) >> 6] = 0;
  }

  // Each position waits an exponential time at the rate of its weight, and the first to arrive are
  // kept in a heap. That is the law of successive draws (Efraimidis and Spirakis).
  void weighted_distinct(Range list, std::int64_t count, Generator random,
                         std::int64_t* out) const noexcept {
    Ticket* const heap = tickets_.data();
    std::int64_t size = 0;
    for (std::int64_t p = list.begin; p < list.end; ++p) {
      const double weight = lists_.weight(p);
      const double u = random.uniform();
      // The wait is at least `u / weight`, which spares most of a long list its logarithms.
      if (weight == 0 || (size == count && u >= heap->key * weight)) continue;
      const Ticket ticket{-std::log1p(-u) / weight, p};
      if (size == count) {
        if (ticket > *heap) continue;
        std::pop_heap(heap, heap + size--);
      }
      heap[size++] = ticket;
      std::push_heap(heap, heap + size);
    }
    std::transform(heap, heap + count, out, [](Ticket ticket) { return ticket.position; });
  }

  // Sorted draws are matched with the running sum of the weights, in one pass.
  void weighted_repeating(Range list, std::int64_t count, Generator random,
                          std::int64_t* out) const noexcept {
    double largest = 0;  // by which they are divided, so that their sum is finite
    double total = 0;
    for (std::int64_t p = list.begin; p < list.end; ++p)
      largest = std::max(largest, lists_.weight(p));
    for (std::int64_t p = list.begin; p < list.end; ++p) total += lists_.weight(p) / largest;
    Ticket* const draws = tickets_.data();
    std::generate_n(draws, count, [&] { return Ticket{random.uniform() * total, 0}; });
    std::sort(draws, draws + count);
    double sum = 0;
    for (std::int64_t p = list.begin, i = 0; p < list.end && i < count; ++p) {
      sum += lists_.weight(p) / largest;
      while (i < count && draws[i].key < sum) out[i++] = p;
    }
  }

  const Lists& lists_;
  bool replace_;
  Scratch<std::uint64_t> taken_;  // a bit for each place in a list, and all 0 between lists
  Scratch<Ticket> tickets_;
};

}  // namespace sprat::kernels
