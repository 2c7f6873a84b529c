#include "io/edge_list/ids.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "core/shape.hpp"
#include "dense/rows.hpp"
#include "kernels/group_by.hpp"
#include "kernels/index_scan.hpp"
#include "sparse/coordinates.hpp"

namespace sprat::io {
namespace {

NumberedEdges by_number(const Listing& listing) {
  const Array ids = listing.indices.reshape({listing.indices.numel()});
  const std::array keys{kernels::Key{ids, saturating_sum(kernels::summarize(ids).greatest, 1)}};
  const kernels::Grouped same = kernels::group_by_compact(keys, ids.numel());
  const std::int64_t nodes = same.offsets.numel() - 1;
  const Array firsts = same.offsets.narrow(0, 0, nodes);
  const Array in_order = keys_of(same.offsets);
  const Array numbers = same.order ? Array::empty(ids.shape(), in_order.dtype()) : in_order;
  if (same.order) put(numbers, *same.order, in_order);
  return {{numbers.reshape(listing.indices.shape()), listing.values},
          take(ids, same.order ? take(*same.order, firsts) : firsts),
          nodes};
}

NumberedEdges by_name(const Listing& listing, std::span<const EdgeChunk> chunks) {
  std::unordered_map<std::string, std::int64_t> numbers;
  std::vector<std::string> names;
  const auto number_of = [&](const std::string& name) {
    const auto [place, is_new] = numbers.try_emplace(name, std::ssize(names));
    if (is_new) names.push_back(name);
    return place->second;
  };

  auto* sources = listing.indices.mutable_data<std::int64_t>();
  for (const EdgeChunk& chunk : chunks) {
    std::vector<std::int64_t> own(chunk.names.size());
    std::ranges::transform(chunk.names, own.begin(), number_of);
    for (const std::int64_t* end = sources + chunk.listing.size(); sources != end; ++sources) {
      for (std::int64_t* id : {sources, sources + listing.size()}) {
        *id = own.empty() ? number_of(std::to_string(*id)) : own[static_cast<std::size_t>(*id)];
      }
    }
  }
  const std::int64_t nodes = std::ssize(names);
  return {listing, std::move(names), nodes};
}

}  // namespace

Listing joined(std::span<const EdgeChunk> chunks) {
  std::vector<Listing> parts;
  for (const EdgeChunk& chunk : chunks) parts.push_back(chunk.listing);
  return joined(parts);
}

NumberedEdges renumber(std::span<const EdgeChunk> chunks) {
  const bool has_names =
      std::ranges::any_of(chunks, [](const EdgeChunk& chunk) { return !chunk.names.empty(); });
  return has_names ? by_name(joined(chunks), chunks) : by_number(joined(chunks));
}

}  // namespace sprat::io
