#include "sprat/scatter.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/call.hpp"
#include "dense/cast.hpp"
#include "dense/output.hpp"
#include "indexing/dim_index.hpp"
#include "indexing/reduce_by_group.hpp"
#include "kernels/move_elements.hpp"
#include "kernels/move_rows.hpp"
#include "kernels/positions.hpp"
#include "kernels/scatter_elements.hpp"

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

// Grouping costs a pass over all the slots, which a few entries into a large `x` do not repay.
// An assignment has no arithmetic to save, so only wide rows repay it at all.
bool rows_pay(const Array& src, int dim, std::int64_t slots, bool assigns) {
  constexpr std::int64_t kNarrowestAssigned = 8;
  const std::int64_t width = volume(src.shape().after(dim + 1));
  return slots / 4 / width <= src.size(dim) && (!assigns || width >= kNarrowestAssigned);
}

Array scatter_into(const Call& call, const Array& x, int dim, const Array& index, const Array& src,
                   std::optional<Reduce> reduce, const ScatterReduceOptions& options) {
  const Array initial = at_least_1d(x);
  dim = call.dimension(dim, initial.ndim());
  const DimIndex places{call, at_least_1d(index), initial, dim};
  const Array values = checked_source(call, src, places.shape(), x.dtype());
  if (reduce) call.expect_reducible(*reduce, values.dtype());

  const bool in_place = options.out && kernels::same_view(*options.out, x);
  const bool by_rows = places.names_rows() && rows_pay(values, dim, initial.size(dim), !reduce);
  const int row_dim = by_rows && x.ndim() > 0 ? dim : Output::kAnyStrides;
  Output out{call,           options.out, x.shape(),
             values.dtype(), row_dim,     {index, src, in_place ? index : x}};
  const Array result = at_least_1d(out.array());
  if (!by_rows) {
    // Nobody sees a fresh result that is half written, so its index is read only once.
    if (options.out) places.checked();
    const bool in_range = kernels::scatter_elements({.reduce = reduce,
                                                     .include_initial = options.include_self,
                                                     .dim = dim,
                                                     .index = places.strided(),
                                                     .src = values,
                                                     .initial = initial,
                                                     .out = result});
    if (!in_range) places.checked();
  } else if (reduce) {
    reduce_by_group({.groups = Grouping{places.checked()},
                     .reduce = *reduce,
                     .src = values,
                     .dim = dim,
                     .initial = initial.astype(values.dtype()),
                     .include_initial = options.include_self},
                    result);
  } else {
    assign_rows(Grouping{places.checked()}, values, dim, initial, result);
  }
  return std::move(out).finish();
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
