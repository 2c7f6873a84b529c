// Method. Each lane's entries go through a hash table, which keeps the first to name each slot.
//
// Workspace: a table for each thread, of up to four places for each entry of a lane.
#include "kernels/index/named_slots.hpp"

#include <algorithm>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/thresholds.hpp"
#include "kernels/index/move_elements.hpp"
#include "kernels/index/scatter_elements.hpp"
#include "sprat/runtime.hpp"

namespace sprat::kernels {
namespace {

// Mixed twice, since one multiplication would crowd slots that are evenly spaced by some steps.
std::uint64_t hash_of(std::int64_t slot) noexcept {
  constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;
  const std::uint64_t once = static_cast<std::uint64_t>(slot) * kGolden;
  return (once ^ (once >> 32)) * kGolden;
}

// The entries of the lane are `step` apart, and the table has 2^`bits` places.
template <class I>
void find_firsts(Indices slots, std::int64_t entries, std::int64_t step, I* table, int bits,
                 I* firsts) {
  const std::uint64_t last = (std::uint64_t{1} << bits) - 1;
  std::fill_n(table, last + 1, -1);
  for (std::int64_t e = 0; e < entries; ++e) {
    const std::int64_t slot = slots[e * step];
    std::uint64_t place = hash_of(slot) >> (64 - bits);
    while (table[place] >= 0 && slots[table[place] * step] != slot) place = (place + 1) & last;
    if (table[place] < 0) table[place] = static_cast<I>(e);
    firsts[e * step] = table[place];
  }
}

Array gathered(const Array& from, int dim, const StridedIndex& index) {
  Array values = Array::empty(index.shape, from.dtype());
  gather_elements(from, dim, index, values);
  return values;
}

}  // namespace

bool are_few(std::int64_t entries, std::int64_t slots) noexcept {
  return reaches(slots / (entries + 1), "slots_per_entry");
}

std::int64_t slots_for_few(std::int64_t entries) noexcept {
  return (entries + 1) * value_of("slots_per_entry");
}

NamedSlots::NamedSlots(const StridedIndex& index, int dim)
    : given_(index),
      dim_(dim),
      firsts_(Array::empty({index.values.size()}, index_dtype_for(index.shape[dim]))) {
  // An expanded index has its values once, and they are contiguous.
  const std::int64_t entries = index.shape[dim];
  const std::int64_t lanes = index.values.size() / entries;
  const std::int64_t step = entries > 1 ? index.strides[dim] : 1;
  const int bits = bit_width(entries) + 1;
  const auto workers = std::min<std::int64_t>(
      {lanes, task_count(index.values.size(), kLightGrain / 4), get_num_threads()});
  visit_index_dtype(firsts_.dtype(), [&]<class I>(std::type_identity<I>) {
    const Scratch<I> tables{workers << bits};
    I* const firsts = firsts_.mutable_data<I>();
    parallel_for(workers, [&](std::int64_t worker) {
      const Range own = share_of(lanes, workers, worker);
      for (std::int64_t lane = own.begin; lane < own.end; ++lane) {
        const std::int64_t start = lane / step * step * entries + lane % step;
        find_firsts(index.values.from(start), entries, step, tables.data() + (worker << bits), bits,
                    firsts + start);
      }
    });
  });
}

Array NamedSlots::read(const Array& x, DType dtype, std::int64_t slots) const {
  Array part = Array::empty(given_.shape.with(dim_, slots), dtype);
  copy_elements(gathered(x, dim_, given_), part.narrow(dim_, 0, given_.shape[dim_]));
  return part;
}

void NamedSlots::write(const Array& part, const Array& initial, const Array& out) const {
  const Array values = Array::empty(given_.shape, out.dtype());
  copy_elements(gathered(part, dim_, index()), values);
  scatter_elements({std::nullopt, true, dim_, given_, values, initial, out});
}

}  // namespace sprat::kernels
