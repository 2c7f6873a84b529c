#include "sprat/scatter.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/call.hpp"
#include "core/thresholds.hpp"
#include "dense/cast.hpp"
#include "dense/dim_index.hpp"
#include "dense/output.hpp"
#include "dense/overlap.hpp"
#include "graph/reduce_by_group.hpp"
#include "kernels/index/move_elements.hpp"
#include "kernels/index/move_rows.hpp"
#include "kernels/index/named_slots.hpp"
#include "kernels/index/positions.hpp"
#include "kernels/index/scatter_elements.hpp"

namespace sprat {
namespace {

Array cast_number(const Call& call, const Array& number, DType dtype) {
  if (std::optional<Array> cast = faithful_cast(number, dtype)) return *std::move(cast);
  if (kind_of(number.dtype()) > std::max(kind_of(dtype), Kind::integer)) {
    call.fail<DTypeError>("src is a ", number.dtype(), " number that ", dtype, " cannot hold");
  }
  call.fail("src is a number outside the range of ", dtype);
}

// The part of `src` that the index covers.
Array checked_source(const Call& call, const Array& src, const Dims& shape, DType x_dtype) {
  if (src.ndim() == 0) return cast_number(call, src, x_dtype).expand(shape);
  const DType dtype = promote(x_dtype, src.dtype());
  if (volume(shape) == 0) return Array::empty(shape, dtype);
  if (src.ndim() != shape.size() || !std::ranges::equal(shape, src.shape(), std::less_equal{})) {
    call.fail("src has shape ", src.shape(), ", but must be at least as large as index, of shape ",
              shape);
  }
  Array part = src;
  for (int d = 0; d < shape.size(); ++d) part = part.narrow(d, 0, shape[d]);
  return cast_operand(part, dtype);
}

// Each group's last row wins.
void assign_rows(const Grouping& groups, const Array& src, int dim, const Array& x,
                 const Array& out) {
  const kernels::Grouped& grouped = groups.grouped();
  const kernels::Indices offsets = grouped.offsets;
  const Array named = kernels::positions_where(
      groups.size(), [offsets](std::int64_t g) { return offsets[g] < offsets[g + 1]; });
  const Array lasts = Array::empty(named.shape(), DType::int64);
  parallel_ranges(
      named.numel(), kLightGrain,
      [offsets, group = kernels::Indices{named}, order = kernels::Indices{grouped.order},
       last = lasts.mutable_data<std::int64_t>()](Range range) {
        for (std::int64_t i = range.begin; i < range.end; ++i)
          last[i] = order.map(offsets[group[i] + 1] - 1);
      });
  const Folded from{src, dim};
  kernels::copy_elements(x, out);
  kernels::move_rows({.slabs = from.slabs(),
                      .count = named.numel(),
                      .row_bytes = from.row_bytes(),
                      .from = from.rows(),
                      .from_rows = lasts,
                      .to = Folded{out, dim}.mutable_rows(),
                      .to_rows = named});
}

bool rows_pay(const Array& src, int dim, std::int64_t slots, bool assigns) {
  const std::int64_t width = volume(src.shape().after(dim + 1));
  return !reaches(slots / width / (src.size(dim) + 1), "slots_per_value") &&
         (!assigns || reaches(width, "assigned_width"));
}

// A scatter whose shapes are checked, and the engine that it is to take.
struct Scatter {
  const Call& call;
  std::optional<Reduce> reduce;
  bool include_self;
  int dim;
  Array values;
  bool by_rows;

  // Returns false if it meets an index that is out of range.
  bool elements(const kernels::StridedIndex& index, const Array& initial, const Array& out) const {
    return kernels::scatter_elements({reduce, include_self, dim, index, values, initial, out});
  }

  void rows(const Grouping& groups, const Array& initial, const Array& out) const {
    if (!reduce) {
      assign_rows(groups, values, dim, initial, out);
      return;
    }
    reduce_by_group({.groups = groups,
                     .reduce = *reduce,
                     .src = values,
                     .dim = dim,
                     .initial = initial.astype(values.dtype()),
                     .include_initial = include_self},
                    out);
  }

  Array into(const Array& x, const DimIndex& places, const std::optional<Array>& given,
             Output::Inputs inputs) const {
    const int row_dim = by_rows && x.ndim() > 0 ? dim : Output::kAnyStrides;
    Output out{call, given, x.shape(), values.dtype(), row_dim, inputs};
    if (by_rows) {
      rows(Grouping{places.checked()}, at_least_1d(x), at_least_1d(out.array()));
    } else {
      // Nobody sees a fresh result that is half written, so its index is read only once.
      if (given) places.checked();
      if (!elements(places.strided(), at_least_1d(x), at_least_1d(out.array()))) places.checked();
    }
    return std::move(out).finish();
  }

  // Where the engines cannot write to `x` itself, they work on a copy of what the index reaches.
  void in_place(Array x, const DimIndex& places) const {
    expect_fit(call, x.shape(), x.dtype(), x.shape(), values.dtype());
    expect_writable(call, "out", x);
    if (values.numel() == 0) return;
    for (int d = 0; d < x.ndim(); ++d) x = d == dim ? x : x.narrow(d, 0, values.size(d));
    const bool suits = x.dtype() == values.dtype() && (!by_rows || Folded::try_view(x, dim));
    if (suits || !kernels::are_few(values.size(dim), x.size(dim))) {
      into(x, places, x, {});
      return;
    }
    places.checked();
    const kernels::NamedSlots named{places.strided(), dim};
    // With the entries still few for its slots, the copy is summed in the order that `x` would be.
    const Array part = named.read(x, values.dtype(), kernels::slots_for_few(values.size(dim)));
    if (by_rows) {
      rows(Grouping{CheckedIndex::into_dimension(call, named.firsts(), part.shape(), dim)}, part,
           part);
    } else {
      elements(named.index(), part, part);
    }
    named.write(part, x, x);
  }
};

// An operand that a write to `x` cannot change.
Array apart_from(const Array& x, const Array& operand) {
  return may_overlap(x, operand) ? without_repeats(operand).copy().expand(operand.shape())
                                 : operand;
}

Array scatter_into(const Call& call, const Array& x, int dim, const Array& index, const Array& src,
                   std::optional<Reduce> reduce, const ScatterReduceOptions& options) {
  const bool in_place = options.out && kernels::same_view(*options.out, x);
  const Array initial = at_least_1d(x);
  dim = call.dimension(dim, initial.ndim());
  const DimIndex places{call, at_least_1d(in_place ? apart_from(x, index) : index), initial, dim};
  Array values = checked_source(call, src, places.shape(), x.dtype());
  if (in_place) values = apart_from(x, values);
  if (reduce) call.expect_reducible(*reduce, values.dtype());

  const bool by_rows = places.names_rows() && rows_pay(values, dim, initial.size(dim), !reduce);
  const Scatter job{call, reduce, options.include_self, dim, values, by_rows};
  if (!in_place) return job.into(x, places, options.out, {index, src, x});
  job.in_place(at_least_1d(*options.out), places);
  return *options.out;
}

}  // namespace

Array scatter(const Array& x, int dim, const Array& index, const Source& src,
              const OutOptions& options) {
  return scatter_into(Call{"scatter"}, x, dim, index, src.array, std::nullopt,
                      {.out = options.out});
}

Array scatter_add(const Array& x, int dim, const Array& index, const Source& src,
                  const OutOptions& options) {
  return scatter_into(Call{"scatter_add"}, x, dim, index, src.array, Reduce::sum,
                      {.out = options.out});
}

Array scatter_reduce(const Array& x, int dim, const Array& index, const Source& src, Reduce reduce,
                     const ScatterReduceOptions& options) {
  return scatter_into(Call{"scatter_reduce"}, x, dim, index, src.array, reduce, options);
}

}  // namespace sprat
