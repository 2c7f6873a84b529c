// Method. A step waits for two cache misses, so a group of walks take each step together. A biased
// step is drawn evenly and accepted by its weight. After as many refusals as there are neighbours,
// it is drawn from the sum of their weights, so no bias makes it cost more than that.
#include "kernels/sample/walk.hpp"

#include <algorithm>
#include <array>

#include "core/search.hpp"

namespace sprat::kernels {
namespace {

double weight_of_step(const Lists& lists, WalkBias bias, std::int64_t before,
                      std::int64_t next) noexcept {
  if (next == before) return bias.back;
  const Range list = bias.around == bias.onwards ? Range{0, 0} : lists.of(next);
  if (list.size() == 0) return bias.onwards;
  const std::int64_t p = last_where(list.begin, list.size(),
                                    [&](std::int64_t i) { return lists.neighbors[i] <= before; });
  return lists.neighbors[p] == before ? bias.around : bias.onwards;
}

std::int64_t biased_step(const Lists& lists, WalkBias bias, std::int64_t before, Range list,
                         Generator& random) noexcept {
  const auto weight = [&](std::int64_t p) {
    return weight_of_step(lists, bias, before, lists.neighbor(p));
  };
  const double least = std::min({bias.back, bias.around, bias.onwards});
  for (std::int64_t tries = 0; tries < list.size(); ++tries) {
    const std::int64_t p = list.begin + random.below(list.size());
    const double u = random.uniform();
    if (u < least || u < weight(p)) return p;
  }
  double total = 0;
  for (std::int64_t p = list.begin; p < list.end; ++p) total += weight(p);
  double left = random.uniform() * total;
  std::int64_t p = list.begin;
  for (; p + 1 < list.end; ++p) {
    left -= weight(p);
    if (left < 0) break;
  }
  return p;
}

}  // namespace

void walk(const Lists& lists, WalkBias bias, Generator generator, const Array& walks) {
  constexpr std::int64_t kGroup = 32;
  const std::int64_t count = walks.size(0);
  const std::int64_t length = walks.size(1);
  const bool is_even = bias.back == bias.around && bias.around == bias.onwards;
  auto* const nodes = walks.mutable_data<std::int64_t>();

  parallel_ranges(count, ceil_div(kLightGrain / 8, length), [&](Range share) {
    std::array<std::int64_t, kGroup> positions{};
    for (std::int64_t first = share.begin; first < share.end; first += kGroup) {
      const auto size = static_cast<std::size_t>(std::min(kGroup, share.end - first));
      for (std::int64_t step = 1; step < length; ++step) {
        const auto place = [&](std::size_t i) {
          return (first + static_cast<std::int64_t>(i)) * length + step;
        };
        for (std::size_t i = 0; i < size; ++i) {
          const std::int64_t* const next = nodes + place(i);
          const Range list = lists.of(next[-1]);
          Generator random = generator.split(place(i));
          if (list.size() == 0) {
            positions[i] = -1;
          } else {
            positions[i] = is_even || step == 1 ? list.begin + random.below(list.size())
                                                : biased_step(lists, bias, next[-2], list, random);
          }
        }
        for (std::size_t i = 0; i < size; ++i) {
          nodes[place(i)] = positions[i] < 0 ? nodes[place(i) - 1] : lists.neighbor(positions[i]);
        }
      }
    }
  });
}

}  // namespace sprat::kernels
