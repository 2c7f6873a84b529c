#include "io/listing.hpp"

#include <vector>

#include "core/parallel.hpp"

namespace sprat::io {

Listing Listing::first(std::int64_t entries) const {
  Listing kept{indices.narrow(1, 0, entries), values.narrow(0, 0, entries)};
  if (entries < size() / 4) kept = {kept.indices.copy(), kept.values.copy()};
  return kept;
}

Listing joined(std::span<const Listing> parts) {
  DType index_dtype = parts.front().indices.dtype();
  DType dtype = parts.front().values.dtype();
  std::vector<std::int64_t> starts{0};
  for (const Listing& part : parts) {
    index_dtype = promote(index_dtype, part.indices.dtype());
    dtype = promote(dtype, part.values.dtype());
    starts.push_back(starts.back() + part.size());
  }
  const auto ndim = static_cast<int>(parts.front().indices.size(0));
  Listing all = Listing::with_room(starts.back(), ndim, index_dtype, dtype);
  parallel_for(std::ssize(parts), [&](std::int64_t task) {
    const auto i = static_cast<std::size_t>(task);
    all.indices.narrow(1, starts[i], parts[i].size()).assign(parts[i].indices);
    all.values.narrow(0, starts[i], parts[i].size()).assign(parts[i].values);
  });
  return all;
}

}  // namespace sprat::io
