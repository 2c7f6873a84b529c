#include "kernels/segment/other_products.hpp"

#include <algorithm>
#include <array>

#include "core/element.hpp"
#include "core/parallel.hpp"
#include "kernels/simd/scalar_lanes.hpp"

namespace sprat::kernels {
namespace {

constexpr std::int64_t kColumns = 64;

template <class T>
void map_group(ConstRows x, Rows out, Indices order, Range group, std::int64_t columns) {
  using L = ScalarLanes<T>;
  std::array<T, kColumns> products;
  T* running = products.data();
  const auto visit = [&](std::int64_t p, bool is_first_pass) {
    const auto* from = reinterpret_cast<const T*>(x.row(order.map(p)));
    auto* to = reinterpret_cast<T*>(out.row(order.map(p)));
    for (std::int64_t c = 0; c < columns; ++c) {
      to[c] = is_first_pass ? running[c] : L::mul(running[c], to[c]);
      running[c] = L::mul(running[c], from[c]);
    }
  };
  std::fill_n(running, columns, T{1});
  for (std::int64_t p = group.begin; p < group.end; ++p) visit(p, true);
  std::fill_n(running, columns, T{1});
  for (std::int64_t p = group.end; p-- > group.begin;) visit(p, false);
}

}  // namespace

void other_products(const OtherProducts& job) {
  const auto map =
      visit_dtype(job.dtype, []<class T>(std::type_identity<T>) { return &map_group<Wide<T>>; });
  const std::int64_t bytes = size_of(job.dtype);
  parallel_slabs(job.slabs, job.offsets.size() - 1, kLightGrain / 16 / (job.width + 1),
                 [&](std::int64_t slab, Range groups) {
                   for (std::int64_t g = groups.begin; g < groups.end; ++g) {
                     for (std::int64_t c = 0; c < job.width; c += kColumns) {
                       map(job.x.from(slab, 0, c * bytes), job.out.from(slab, 0, c * bytes),
                           job.order, {job.offsets[g], job.offsets[g + 1]},
                           std::min(kColumns, job.width - c));
                     }
                   }
                 });
}

}  // namespace sprat::kernels
