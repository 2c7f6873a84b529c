// A reduction takes the batch and sparse dimensions first, by fibers, and then each dense one.
#include <algorithm>
#include <climits>
#include <optional>
#include <utility>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "dense/output.hpp"
#include "dense/rows.hpp"
#include "graph/reduce_by_group.hpp"
#include "kernels/index/positions.hpp"
#include "kernels/index/tabulate.hpp"
#include "ops/elementwise/combine.hpp"
#include "ops/reductions/fibers.hpp"
#include "sparse/format/entries.hpp"
#include "sprat/construct.hpp"
#include "sprat/reductions.hpp"

namespace sprat {
namespace {

using kernels::Binary;
using kernels::Indices;

DType default_dtype(Reduce reduce, DType dtype) {
  if (kind_of(dtype) >= Kind::floating || reduce == Reduce::max || reduce == Reduce::min)
    return dtype;
  return reduce == Reduce::mean ? DType::float64 : DType::int64;
}

// The checked arguments of a reduction.
class Plan {
 public:
  template <class Options>
  Plan(const Call& call, const SparseTensor& a, Reduce reduce, const Options& options)
      : dtype(options.dtype.value_or(default_dtype(reduce, a.dtype()))),
        given_(a.shape()),
        ndim_(geometry_of(a).ndim()),
        goes_(Dims::filled(a.ndim(), options.dim ? 0 : 1)) {
    call.expect_reducible(reduce, dtype);
    if (reduce == Reduce::mean && kind_of(dtype) < Kind::floating) {
      call.fail<DTypeError>("a mean cannot have dtype ", dtype);
    }
    for (const std::int64_t dim : options.dim.value_or(Dims{})) {
      const int d = call.dimension(
          static_cast<int>(std::clamp<std::int64_t>(dim, INT_MIN, INT_MAX)), a.ndim());
      if (goes_[d]++ > 0) call.fail("dim names dimension ", d, " twice");
    }
    for (int d = 0; d < a.ndim(); ++d) {
      if (!goes(d) && d < ndim_) kept.push_back(d);
      if (goes(d)) reduced.push_back(given_[d]);
      if (!goes(d) || options.keepdim) shape.push_back(goes(d) ? 1 : given_[d]);
    }
  }

  bool goes(int dim) const { return goes_[dim] != 0; }
  // The positions in the batch and sparse dimensions that go.
  std::int64_t fiber_length() const { return volume(reduced.first(ndim_ - kept.size())); }
  // And in the dense ones.
  std::int64_t dense_length() const { return volume(reduced.after(ndim_ - kept.size())); }

  // Cast to the result's dtype, and then to the one that it is worked out in.
  SparseTensor widened(const SparseTensor& a) const {
    const SparseTensor cast = a.astype(dtype);
    const bool is_integer = kind_of(dtype) < Kind::floating;
    return is_integer ? cast : cast.with_values(cast.values().astype(wide_dtype(dtype)));
  }

  // The last dimensions of `values` are the tensor's dense ones. Those that go are left with
  // size 1.
  Array reduce_dense(Array values, Reduce reduce) const {
    for (int d = ndim_; d < given_.size(); ++d) {
      if (!goes(d)) continue;
      const Grouping whole{Array::of<std::int64_t>({0, given_[d]})};
      const int dim = d - given_.size() + values.ndim();
      values = reduce_by_group({.groups = whole, .reduce = reduce, .src = values, .dim = dim});
    }
    return values;
  }

  // A dense result, from its values in any shape and in the dtype that they were worked out in.
  Array finish(const Call& call, const Array& values, const std::optional<Array>& out) const {
    Array result = values.astype(dtype).reshape(shape);
    if (!out) return result;
    Output given{call, out, shape, dtype, Output::kAnyStrides, {}};
    given.array().assign(result);
    return std::move(given).finish();
  }

  DType dtype;
  Dims kept;     // the batch and sparse dimensions that stay
  Dims reduced;  // the sizes of all that go
  Dims shape;    // the result's

 private:
  Dims given_;
  int ndim_;
  Dims goes_;
};

// Over the stored elements. A mean of means would round where a sum is exact.
Array reduce_elements(const Plan& plan, const Fibers& fibers, const Array& elements,
                      Reduce reduce) {
  if (reduce != Reduce::mean || plan.dense_length() <= 1) {
    return plan.reduce_dense(reduce_rows(elements, fibers.groups, reduce), reduce);
  }
  const Array means = reduce_rows(plan.reduce_dense(elements, Reduce::sum), fibers.groups, reduce);
  return combine({Binary::div, means.dtype()}, means, Scalar{plan.dense_length()});
}

// With a row for every position, and `otherwise` in those that have no fiber.
Array tabled(const Fibers& fibers, const Array& values, Scalar otherwise) {
  if (!fibers.places) return values;
  Array table =
      Array::full(values.shape().with(0, volume(fibers.shape)), otherwise, values.dtype());
  put(table, linearize(*fibers.places, fibers.size(), fibers.shape), values);
  return table;
}

// A sum is linear, so it needs neither a coalesced tensor nor a sort.
Array sums(const Call& call, const Plan& plan, const SparseTensor& a) {
  const SparseTensor wide = plan.widened(a);
  if (volume(plan.shape) == 0) return Array::empty(plan.shape, wide.dtype());
  const Pattern& pattern = wide.pattern();
  const Array elements = element_values(wide);
  if (is_stored_as_fibers(pattern.geometry(), plan.kept)) {
    return plan.reduce_dense(
        reduce_rows(elements, Fibers::of(pattern, plan.kept).groups, Reduce::sum), Reduce::sum);
  }
  const Dims shape = picked(pattern.geometry().shape, plan.kept);
  expect_memory(volume(shape));
  // The indices of a matrix are the very positions, if it is their dimension that stays.
  const bool by_index =
      wide.layout() <= Layout::csc && pattern.geometry().ndim() == 2 && plan.kept.size() == 1;
  const Array positions =
      by_index ? wide.indices()
               : linearize(picked(pattern.coordinates(), plan.kept), pattern.elements(), shape);
  const Grouping groups{CheckedIndex{call, "an index", positions, volume(shape)}};
  return plan.reduce_dense(
      reduce_by_group({.groups = groups, .reduce = Reduce::sum, .src = elements, .dim = 0}),
      Reduce::sum);
}

Array extremes(const Call& call, const SparseTensor& a, Reduce reduce,
               const DenseReduceOptions& options) {
  const Plan plan{call, a, reduce, options};
  if (volume(plan.reduced) == 0) call.fail("there are no values along a dimension of size 0");
  if (volume(plan.shape) == 0)
    return plan.finish(call, Array::empty(plan.shape, plan.dtype), options.out);
  const SparseTensor unique = canonical(a).astype(plan.dtype);
  const Fibers fibers = Fibers::of(unique.pattern(), plan.kept);
  const Array stored = reduce_rows(element_values(unique), fibers.groups, reduce);

  // A full fiber meets itself, and any other meets a zero.
  const Array rivals =
      kernels::tabulate(fibers.size(), index_dtype_for(fibers.size()),
                        [offset = Indices{fibers.groups.offsets}, full = plan.fiber_length()](
                            std::int64_t g) { return offset[g + 1] - offset[g] == full ? g : -1; });
  const Array values = Array::empty(stored.shape(), plan.dtype);
  kernels::map_binary({.op = reduce == Reduce::max ? Binary::maximum : Binary::minimum,
                       .x = {stored},
                       .y = kernels::Operand{stored, rivals},
                       .out = values});
  return plan.finish(call, tabled(fibers, plan.reduce_dense(values, reduce), 0), options.out);
}

Geometry stored_geometry(const Plan& plan, const Geometry& given, bool keepdim) {
  const Dims shape = plan.shape.first(keepdim ? given.ndim() : plan.kept.size());
  if (!given.compressed()) return {Layout::coo, shape};
  Geometry target{given.layout, shape, given.block};
  for (const int side : {0, 1}) {
    if (!plan.goes(given.batch_dim() + side)) continue;
    if (!keepdim) return {Layout::coo, shape};
    target.block[static_cast<std::size_t>(side)] = 1;
  }
  return target;
}

// The fibers that have elements, as a tensor.
SparseTensor listed(const Plan& plan, const Fibers& fibers, Array values, const Geometry& target,
                    DType index_dtype) {
  Coordinates places = fibers.places.value_or(Coordinates{});
  if (!fibers.places) {
    const Array filled = kernels::positions_where(
        fibers.size(), [offset = Indices{fibers.groups.offsets}](std::int64_t g) {
          return offset[g + 1] > offset[g];
        });
    places = delinearize(filled, fibers.shape);
    if (filled.numel() < fibers.size()) values = take(values, filled);
  }
  const std::int64_t count = values.size(0);
  for (int d = 0; places.ndim() < target.ndim(); ++d) {
    if (!plan.goes(d)) continue;
    places = places.first(d) + Coordinates{Array::zeros({count}, DType::int32)} + places.after(d);
  }
  values = values.reshape(Dims{count} + plan.shape.after(target.ndim()));
  if (target.compressed()) return assemble({target.shape, places, values, index_dtype}, target);
  return make_tensor(target, {}, places.stacked(count, places.widest(index_dtype)), values);
}

}  // namespace

std::variant<SparseTensor, Array> reduce_stored(const SparseTensor& a, Reduce reduce,
                                                const ReduceOptions& options) {
  const Plan plan{Call{"reduce_stored"}, a, reduce, options};
  const Geometry& geometry = geometry_of(a);
  // With a dense dimension of size 0, an entry holds nothing.
  const SparseTensor wide = plan.widened(a.values().numel() == 0 ? zeros_like(a) : canonical(a));
  const bool keeps_sparse = !plan.kept.empty() && plan.kept.back() >= a.batch_dim();
  if (plan.kept.size() == geometry.ndim() && (keeps_sparse || options.keepdim)) {
    const Array values = plan.reduce_dense(wide.values(), reduce).copy(plan.dtype);
    const Dims leading = values.shape().first(values.ndim() - a.dense_dim());
    return wide.with_values(values.reshape(leading + plan.shape.after(geometry.ndim())));
  }

  const Fibers fibers = Fibers::of(wide.pattern(), plan.kept);
  const Array values =
      reduce_elements(plan, fibers, element_values(wide), reduce).astype(plan.dtype);
  if (!keeps_sparse && !options.keepdim) {
    return tabled(fibers, values, reduce == Reduce::prod).reshape(plan.shape);
  }
  return listed(plan, fibers, values, stored_geometry(plan, geometry, options.keepdim),
                a.index_dtype());
}

Array sum(const SparseTensor& a, const DenseReduceOptions& options) {
  const Call call{"sum"};
  const Plan plan{call, a, Reduce::sum, options};
  return plan.finish(call, sums(call, plan, a), options.out);
}

Array mean(const SparseTensor& a, const DenseReduceOptions& options) {
  const Call call{"mean"};
  const Plan plan{call, a, Reduce::mean, options};
  double count = 1;
  for (const std::int64_t size : plan.reduced) count *= static_cast<double>(size);
  const Array totals = sums(call, plan, a);
  return plan.finish(call, combine({Binary::div, totals.dtype()}, totals, Scalar{count}),
                     options.out);
}

Array max(const SparseTensor& a, const DenseReduceOptions& options) {
  return extremes(Call{"max"}, a, Reduce::max, options);
}

Array min(const SparseTensor& a, const DenseReduceOptions& options) {
  return extremes(Call{"min"}, a, Reduce::min, options);
}

}  // namespace sprat
