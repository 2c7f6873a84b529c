#include <utility>

#include "core/call.hpp"
#include "dense/output.hpp"
#include "indexing/grouping.hpp"
#include "kernels/grouped_reduce.hpp"
#include "sprat/groups.hpp"

namespace sprat {
namespace {

constexpr Call kCall{"aggregate"};

WithArg reduce_groups(const Array& src, const Grouping& groups, const AggregateOptions& options,
                      bool with_arg) {
  const int dim = kCall.dimension(options.dim, src.ndim());
  kCall.expect_size("src", src, dim, groups.entries, "entries of the index");
  kCall.expect_reducible(options.reduce, src.dtype(), with_arg);
  if (options.size && *options.size != groups.size()) {
    kCall.fail("size is ", *options.size, ", but there are ", groups.size(), " groups");
  }

  const Dims shape = src.shape().with(dim, groups.size());
  Output out{kCall, options.out, shape, src.dtype(), dim, {src}};
  Array arg = with_arg ? Array::empty(shape, DType::int64) : Array{};
  const Folded x{src, dim};
  kernels::grouped_reduce({.dtype = src.dtype(),
                           .reduce = options.reduce,
                           .slabs = x.slabs(),
                           .groups = groups.size(),
                           .width = x.width(),
                           .offsets = groups.offsets,
                           .sources = groups.order,
                           .ids = groups.order,
                           .x = x.rows(),
                           .x_rows = x.size(),
                           .out = out.rows(),
                           .arg = with_arg ? Folded{arg, dim}.mutable_rows() : kernels::Rows{},
                           .arg_if_empty = x.size()});
  return {std::move(out).finish(), std::move(arg)};
}

Grouping sort_once(const Array& index, const AggregateOptions& options) {
  return Grouping{CheckedIndex{kCall, "index", index, options.size}};
}

}  // namespace

Array aggregate(const Array& src, const Groups& groups, const AggregateOptions& options) {
  return reduce_groups(src, groups.grouping(), options, false).values;
}

Array aggregate(const Array& src, const Array& index, const AggregateOptions& options) {
  return reduce_groups(src, sort_once(index, options), options, false).values;
}

WithArg aggregate_with_arg(const Array& src, const Groups& groups,
                           const AggregateOptions& options) {
  return reduce_groups(src, groups.grouping(), options, true);
}

WithArg aggregate_with_arg(const Array& src, const Array& index, const AggregateOptions& options) {
  return reduce_groups(src, sort_once(index, options), options, true);
}

}  // namespace sprat
