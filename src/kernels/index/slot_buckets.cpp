#include "kernels/index/slot_buckets.hpp"

#include <algorithm>
#include <array>

#include "core/element.hpp"
#include "kernels/index/chunks.hpp"
#include "kernels/index/named_slots.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/sort/counting_sort.hpp"

namespace sprat::kernels {
namespace {

template <class I, std::size_t kBytes>
void deal(const I* slots, const void* src, std::int64_t chunks, SlotBuckets& to) {
  using Value = std::array<std::byte, kBytes>;
  const IntoBoth<I, Value> sink{{static_cast<Value*>(to.src.mutable_data())},
                                {to.index.mutable_data<I>()}};
  const int shift = bit_width(to.span - 1);
  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
    const Range entries = share_of(to.index.numel(), chunks, chunk);
    const I* const slot = slots + entries.begin;
    const Value* const value = static_cast<const Value*>(src) + entries.begin;
    distribute(
        entries.size(), to.count, [=](std::int64_t i) { return std::int64_t{slot[i]} >> shift; },
        [=](std::int64_t i) { return Tagged<I, Value>{value[i], slot[i]}; }, sink,
        to.bounds.data() + chunk * to.count, entries.begin);
  }
}

}  // namespace

std::optional<SlotBuckets> deal_by_slot(const ScatterElements& job) {
  const std::int64_t entries = job.index.shape[job.dim];
  const std::int64_t slots = job.out.size(job.dim);
  if (volume(job.index.shape) != entries || job.index.strides[job.dim] != 1 ||
      job.src.strides()[job.dim] != 1 || are_few(entries, slots)) {
    return std::nullopt;
  }
  const std::int64_t chunks = chunk_count(entries, slots);
  const std::int64_t threads = ceil_div(worker_count(task_count(entries, kLightGrain)), chunks);
  if (!exceeds(threads, "threads_per_chunk") || !summarize(job.index.values).within(slots))
    return std::nullopt;

  const std::int64_t span = std::int64_t{1} << bit_width((slots - 1) / (2 * threads));
  const std::int64_t count = ceil_div(slots, span);
  return job.index.values.visit([&]<class I>(const I* index) {
    SlotBuckets buckets{
        count, span, std::vector(static_cast<std::size_t>(chunks * count) + 1, entries),
        Array::empty({entries}, dtype_of<I>), Array::empty(job.index.shape, job.src.dtype())};
    visit_dtype(job.src.dtype(), []<class T>(std::type_identity<T>) {
      return &deal<I, sizeof(T)>;
    })(index, job.src.data(), chunks, buckets);
    return buckets;
  });
}

}  // namespace sprat::kernels
