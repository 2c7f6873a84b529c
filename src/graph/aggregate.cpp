// Reductions and softmax by group.
#include <cmath>
#include <utility>

#include "core/call.hpp"
#include "dense/output.hpp"
#include "graph/reduce_by_group.hpp"
#include "graph/statistics.hpp"
#include "sprat/groups.hpp"

namespace sprat {
namespace {

constexpr Call kAggregate{"aggregate"};
constexpr Call kSoftmax{"group_softmax"};
constexpr Call kLogSoftmax{"group_log_softmax"};

// Returns `dim`, counted from the front.
int check_groups(const Call& call, const Array& src, const Grouping& groups,
                 std::optional<std::int64_t> size, int dim) {
  dim = call.dimension(dim, src.ndim());
  groups.expect_entries(call, src, dim);
  if (size && *size != groups.size()) {
    call.fail("size is ", *size, ", but there are ", groups.size(), " groups");
  }
  return dim;
}

WithArg reduce_groups(const Array& src, const Grouping& groups, const AggregateOptions& options,
                      bool with_arg) {
  const int dim = check_groups(kAggregate, src, groups, options.size, options.dim);
  const Reduce reduce = options.reduce;
  if (is_statistic(reduce) && !with_arg) {
    kAggregate.expect_floating(name_of(reduce), src.dtype());
    if (std::isnan(options.correction)) kAggregate.fail("correction is NaN");
  } else {
    kAggregate.expect_reducible(reduce, src.dtype(), with_arg);
  }

  const Dims shape = src.shape().with(dim, groups.size());
  Output out{kAggregate, options.out, shape, src.dtype(), dim, {src, groups.borrowed()}};
  ArgOutput arg{with_arg, shape, dim};
  if (reduce == Reduce::logsumexp) {
    out.array().assign(logsumexp({groups, src, dim}));
  } else if (is_statistic(reduce)) {
    out.array().assign(variance({groups, src, dim}, options.correction, reduce == Reduce::std));
  } else {
    reduce_by_group({.groups = groups, .reduce = reduce, .src = src, .dim = dim, .arg = arg.rows()},
                    out.array());
  }
  return {std::move(out).finish(), std::move(arg).finish()};
}

Array normalize(const Call& call, const Array& src, const Grouping& groups,
                const SoftmaxOptions& options, bool take_log) {
  const int dim = check_groups(call, src, groups, options.size, options.dim);
  call.expect_floating("softmax", src.dtype());
  return softmax({groups, src, dim}, take_log).astype(src.dtype());
}

Grouping by_index(const Call& call, const Array& index, std::optional<std::int64_t> size) {
  return Grouping{CheckedIndex{call, "index", index, size}};
}

}  // namespace

Array aggregate(const Array& src, const Groups& groups, const AggregateOptions& options) {
  return reduce_groups(src, groups.grouping(), options, false).values;
}

Array aggregate(const Array& src, const Array& index, const AggregateOptions& options) {
  return reduce_groups(src, by_index(kAggregate, index, options.size), options, false).values;
}

WithArg aggregate_with_arg(const Array& src, const Groups& groups,
                           const AggregateOptions& options) {
  return reduce_groups(src, groups.grouping(), options, true);
}

WithArg aggregate_with_arg(const Array& src, const Array& index, const AggregateOptions& options) {
  return reduce_groups(src, by_index(kAggregate, index, options.size), options, true);
}

Array group_softmax(const Array& src, const Groups& groups, const SoftmaxOptions& options) {
  return normalize(kSoftmax, src, groups.grouping(), options, false);
}

Array group_softmax(const Array& src, const Array& index, const SoftmaxOptions& options) {
  return normalize(kSoftmax, src, by_index(kSoftmax, index, options.size), options, false);
}

Array group_log_softmax(const Array& src, const Groups& groups, const SoftmaxOptions& options) {
  return normalize(kLogSoftmax, src, groups.grouping(), options, true);
}

Array group_log_softmax(const Array& src, const Array& index, const SoftmaxOptions& options) {
  return normalize(kLogSoftmax, src, by_index(kLogSoftmax, index, options.size), options, true);
}

}  // namespace sprat
