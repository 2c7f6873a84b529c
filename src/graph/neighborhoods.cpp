#include "graph/neighborhoods.hpp"

#include <algorithm>
#include <compare>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "dense/index.hpp"
#include "dense/rows.hpp"
#include "graph/edge_list.hpp"

namespace sprat {
namespace {

Array one_weight_each(const Call& call, std::string_view argument, const Array& weight,
                      std::int64_t edges) {
  if (kind_of(weight.dtype()) > Kind::floating) {
    call.fail<DTypeError>(argument, " must be real, not ", weight.dtype());
  }
  call.expect_ndim(argument, weight, 1);
  call.expect_size(argument, weight, 0, edges, "edges");
  return weight.contiguous();
}

kernels::Lists::ReadWeight weight_reader(DType dtype) {
  return visit_dtype(dtype, []<class T>(std::type_identity<T>) -> kernels::Lists::ReadWeight {
    return [](const void* weights, std::int64_t i) noexcept {
      return convert<double>(static_cast<const T*>(weights)[i]);
    };
  });
}

// The entries of each group in turn, by their keys and then by their numbers.
Array order_within_groups(const kernels::Grouped& groups, kernels::Indices keys) {
  struct Entry {
    std::int64_t key;
    std::int64_t number;

    auto operator<=>(const Entry&) const = default;
  };
  const kernels::Indices offsets{groups.offsets};
  const kernels::Indices grouped{groups.order};
  const Scratch<Entry> entries{keys.size()};
  const Array order = Array::empty({keys.size()}, groups.offsets.dtype());
  kernels::visit_index_dtype(order.dtype(), [&]<class I>(std::type_identity<I>) {
    I* const out = order.mutable_data<I>();
    parallel_ranges(offsets.size() - 1, kLightGrain / 64, [&](Range range) {
      const Range own{offsets[range.begin], offsets[range.end]};
      for (std::int64_t p = own.begin; p < own.end; ++p) {
        entries[p] = {keys[grouped.map(p)], grouped.map(p)};
      }
      for (std::int64_t g = range.begin; g < range.end; ++g) {
        std::sort(entries.data() + offsets[g], entries.data() + offsets[g + 1]);
      }
      for (std::int64_t p = own.begin; p < own.end; ++p) out[p] = static_cast<I>(entries[p].number);
    });
  });
  return order;
}

}  // namespace

std::string argument_of_type(std::string_view argument, std::string_view type) {
  return type.empty() ? std::string{argument} : concat(argument, "[", type, "]");
}

Array one_integer_each(const Call& call, std::string_view argument, const Array& array,
                       std::int64_t size, std::string_view what) {
  call.expect_ndim(argument, array, 1);
  call.expect_size(argument, array, 0, size, what);
  return as_indices(call, argument, array);
}

ListsReader::ListsReader(const Call& call, const Neighborhoods& given, std::string_view type,
                         std::int64_t limit, const std::optional<Array>& node_time)
    : call_(call), type_(type) {
  const auto named = [type](std::string_view argument) { return argument_of_type(argument, type); };
  call.expect_ndim(named("indptr"), given.indptr, 1);
  call.expect_ndim(named("indices"), given.indices, 1);
  own_.indptr = as_indices(call, named("indptr"), given.indptr);
  own_.indices = as_indices(call, named("indices"), given.indices);
  const std::int64_t edges = own_.indices.numel();
  if (given.ids) own_.ids = one_integer_each(call, named("ids"), *given.ids, edges, "edges");
  own_.time =
      given.time ? one_integer_each(call, named("time"), *given.time, edges, "edges") : node_time;
  if (given.weight) {
    own_.weight = one_weight_each(call, named("weight"), *given.weight, edges);
    lists_.weights = own_.weight->data();
    lists_.read_weight = weight_reader(own_.weight->dtype());
  }
  lists_.offsets = own_.indptr;
  lists_.neighbors = own_.indices;
  lists_.limit = limit;
  lists_.ids = own_.ids;
  lists_.times = own_.time;
  lists_.times_are_of_nodes = !given.time;
}

void ListsReader::expect_no_flaw() const {
  const auto flaw = lists_.flaw();
  if (!flaw) return;
  const auto named = [this](std::string_view argument) {
    return argument_of_type(argument, type_);
  };
  const std::int64_t i = flaw->place;
  if (flaw->kind == kernels::Flaw::offsets) {
    call_.fail(describe(named("indptr"), own_.indptr, i), " and ", lists_.offsets[i + 1],
               " after it are not a range of the ", lists_.neighbors.size(), " edges");
  }
  if (flaw->kind == kernels::Flaw::neighbor) {
    call_.fail<std::out_of_range>(describe(named("indices"), own_.indices, i),
                                  " is out of range for ", lists_.limit, " nodes");
  }
  if (flaw->kind == kernels::Flaw::weight) {
    call_.fail(named("weight"), " must be finite and not negative, but that of edge ",
               lists_.ids.map(i), " is not");
  }
  call_.fail("each node's edges must be sorted by ", named("time"), ", but edge ",
             lists_.ids.map(i), " comes before an earlier one");
}

Neighborhoods neighborhoods(const Edges& edges, const NeighborhoodOptions& options) {
  const Call call{"neighborhoods"};
  std::optional<Array> weight;
  std::optional<Array> time;
  if (options.weight) weight = one_weight_each(call, "weight", *options.weight, edges.size());
  if (options.time) time = one_integer_each(call, "time", *options.time, edges.size(), "edges");

  const kernels::Grouped& by_target = edges.list().by_target.grouped();
  const Array order = order_within_groups(by_target, time.value_or(edges.source()));
  Neighborhoods lists{by_target.offsets.read_only(), take(edges.source(), order), order};
  if (weight) lists.weight = take(*weight, order);
  if (time) lists.time = take(*time, order);
  return lists;
}

}  // namespace sprat
