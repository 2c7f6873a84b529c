#include "io/edge_list/ids.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/parallel.hpp"
#include "core/shape.hpp"
#include "dense/rows.hpp"
#include "io/calls.hpp"
#include "io/edge_list/fields.hpp"
#include "io/text/encoding.hpp"
#include "io/text/numbers.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/sort/group_by.hpp"
#include "sparse/format/coordinates.hpp"

namespace sprat::io {
namespace {

Listing listing_of(std::span<const EdgeChunk> chunks) {
  std::vector<Listing> parts;
  for (const EdgeChunk& chunk : chunks) parts.push_back(chunk.listing);
  Listing all = joined(parts);
  const bool has_weights = std::ranges::any_of(chunks, &EdgeChunk::has_weights);
  if (!has_weights) all.values = all.values.astype(DType::float32);
  return all;
}

// The number that a name spells. One with a leading zero or a sign stays a name, so 007 is not 7.
std::optional<std::int64_t> number_in(std::string_view name) {
  const bool has_prefix =
      !is_digit(name[0]) || (name[0] == '0' && name.size() > 1 && name[1] != '.');
  const std::optional<std::int64_t> id = has_prefix ? std::nullopt : to_id(name);
  return id == kTooLarge ? std::nullopt : id;
}

// One set of nodes: the sources (side 0), the targets (side 1), or both.
class NodeSet {
 public:
  NodeSet(std::span<EdgeChunk> chunks, Range sides) : chunks_(chunks), sides_(sides) {}

  // Replaces each id by its node's number, and returns each node's id.
  Ids renumber(std::string_view file) const {
    const auto has_only_numbers = [&](const EdgeChunk& chunk) {
      return std::ranges::all_of(
          names_of(chunk), [](const std::string& name) { return number_in(name).has_value(); });
    };
    if (std::ranges::all_of(chunks_, has_only_numbers)) return by_number();
    std::vector<std::string> names = by_name();
    expect_whole(names, file);
    return names;
  }

 private:
  const std::vector<std::string>& names_of(const EdgeChunk& chunk) const {
    return chunk.names[static_cast<std::size_t>(sides_.begin)];
  }

  // Calls `change(id)` on each of the set's ids in a chunk, with those of a row together.
  template <class Change>
  void each_id(EdgeChunk& chunk, const Change& change) const {
    const Array& indices = chunk.listing.indices;
    auto* const ids = indices.mutable_data<std::int64_t>();
    const std::int64_t stride = indices.strides()[0];
    for (std::int64_t p = 0, count = chunk.listing.size(); p < count; ++p) {
      for (std::int64_t side = sides_.begin; side < sides_.end; ++side)
        change(ids[side * stride + p]);
    }
    if (sides_.begin == 0) std::ranges::for_each(chunk.lone_sources, change);
  }

  Array by_number() const {
    std::vector<std::int64_t> starts{0};
    for (const EdgeChunk& chunk : chunks_) {
      starts.push_back(starts.back() + sides_.size() * chunk.listing.size() +
                       (sides_.begin == 0 ? std::ssize(chunk.lone_sources) : 0));
    }
    const auto each_in = [&](const Array& all, const auto& visit) {
      parallel_for(std::ssize(chunks_), [&](std::int64_t task) {
        const auto i = static_cast<std::size_t>(task);
        std::int64_t* place = all.mutable_data<std::int64_t>() + starts[i];
        each_id(chunks_[i], [&](std::int64_t& id) { visit(chunks_[i], id, *place++); });
      });
    };
    const Array ids = Array::empty({starts.back()}, DType::int64);
    each_in(ids, [&](const EdgeChunk& chunk, std::int64_t id, std::int64_t& place) {
      const std::vector<std::string>& names = names_of(chunk);
      place = names.empty() ? id : number_in(names[static_cast<std::size_t>(id)]).value_or(0);
    });

    const std::array keys{kernels::Key{ids, kernels::summarize(ids).least_size()}};
    const kernels::Grouped same = kernels::group_by_compact(keys, ids.numel());
    const Array firsts = same.offsets.narrow(0, 0, same.offsets.numel() - 1);
    const Array in_order = keys_of(same.offsets).astype(DType::int64);
    const Array numbers = same.order ? Array::empty(ids.shape(), DType::int64) : in_order;
    if (same.order) put(numbers, *same.order, in_order);
    each_in(numbers,
            [](const EdgeChunk& /*chunk*/, std::int64_t& id, std::int64_t number) { id = number; });
    return take(ids, same.order ? take(*same.order, firsts) : firsts);
  }

  std::vector<std::string> by_name() const {
    std::unordered_map<std::string, std::int64_t> numbers;
    std::vector<std::string> names;
    const auto number_of = [&](const std::string& name) {
      const auto [place, is_new] = numbers.try_emplace(name, std::ssize(names));
      if (is_new) names.push_back(name);
      return place->second;
    };
    for (EdgeChunk& chunk : chunks_) {
      std::vector<std::int64_t> own(names_of(chunk).size());
      std::ranges::transform(names_of(chunk), own.begin(), number_of);
      each_id(chunk, [&](std::int64_t& id) {
        id = own.empty() ? number_of(std::to_string(id)) : own[static_cast<std::size_t>(id)];
      });
    }
    return names;
  }

  // No name has lost some of its digits or its letters.
  static void expect_whole(std::span<const std::string> names, std::string_view file) {
    std::string all;
    for (const std::string& name : names) {
      if (is_rounded_id(name)) {
        kLoad.fail(file, ": the id ", in_quotes(name),
                   " has been rounded, so several nodes may share it; save the ids as text");
      }
      all.append(name).append(" ");
    }
    if (is_utf8(all)) return;
    kLoad.fail(file, " is not UTF-8: it has the name ",
               in_quotes(*std::ranges::find_if_not(names, is_utf8)),
               "; set encoding to the file's, such as cp1252");
  }

  std::span<EdgeChunk> chunks_;
  Range sides_;
};

std::int64_t count_of(const Ids& ids) {
  const auto* numbers = std::get_if<Array>(&ids);
  return numbers != nullptr ? numbers->numel() : std::ssize(std::get<1>(ids));
}

}  // namespace

NumberedEdges joined(std::span<const EdgeChunk> chunks, bool is_bipartite) {
  NumberedEdges edges{listing_of(chunks), {}};
  for (const int side : {0, 1})
    edges.shape.push_back(kernels::summarize(edges.listing.indices.select(0, side)).least_size());
  for (const EdgeChunk& chunk : chunks) {
    for (const std::int64_t id : chunk.lone_sources)
      edges.shape[0] = std::max(edges.shape[0], id + 1);
  }
  if (!is_bipartite) edges.shape = Dims::filled(2, std::ranges::max(edges.shape));
  return edges;
}

NumberedEdges renumbered(std::span<EdgeChunk> chunks, bool is_bipartite, std::string_view file) {
  for (EdgeChunk& chunk : chunks)
    chunk.listing.indices = chunk.listing.indices.astype(DType::int64);
  Ids rows = NodeSet{chunks, {0, is_bipartite ? 1 : 2}}.renumber(file);
  Dims shape = Dims::filled(2, count_of(rows));
  if (!is_bipartite) {
    return {listing_of(chunks), shape,
            std::visit([](auto& ids) { return NodeIds{std::move(ids)}; }, rows)};
  }
  Ids columns = NodeSet{chunks, {1, 2}}.renumber(file);
  shape[1] = count_of(columns);
  return {listing_of(chunks), shape, TwoSides{std::move(rows), std::move(columns)}};
}

}  // namespace sprat::io
