#include "dense/rows.hpp"
#include "graph/statistics.hpp"
#include "ops/reductions/fibers.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/output.hpp"
#include "sprat/reductions.hpp"

namespace sprat {
namespace {

Array along_fibers(const SparseTensor& a, int dim, bool take_log) {
  Dims kept;
  for (int d = 0; d < geometry_of(a).ndim(); ++d) {
    if (d != dim) kept.push_back(d);
  }
  const auto [offsets, order] = Fibers::of(a.pattern(), kept).groups;
  const Array elements = element_values(a);
  Array sorted =
      softmax({Grouping{offsets}, order ? take(elements, *order) : elements, 0}, take_log);
  if (!order) return sorted;
  Array values = Array::empty(sorted.shape(), sorted.dtype());
  put(values, *order, sorted);
  return values;
}

SparseTensor normalized(const Call& call, const SparseTensor& a, int dim, bool take_log,
                        SparseTensor* out) {
  dim = call.dimension(dim, a.ndim());
  call.expect_floating("it", a.dtype());
  const SparseTensor unique = without_duplicates(a);
  if (unique.values().numel() == 0) return deliver(call, unique.copy(), out);
  const Array values = dim < geometry_of(a).ndim()
                           ? along_fibers(unique, dim, take_log)
                           : softmax({Grouping{Array::of<std::int64_t>({0, a.size(dim)})},
                                      unique.values(), value_dim(a, dim)},
                                     take_log);
  return deliver(
      call, unique.with_values(values.astype(a.dtype()).reshape(unique.values().shape())), out);
}

}  // namespace

SparseTensor softmax(const SparseTensor& a, int dim, const SparseOutOptions& options) {
  return normalized(Call{"softmax"}, a, dim, false, options.out);
}

SparseTensor log_softmax(const SparseTensor& a, int dim, const SparseOutOptions& options) {
  return normalized(Call{"log_softmax"}, a, dim, true, options.out);
}

}  // namespace sprat
