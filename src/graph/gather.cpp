#include <utility>

#include "core/call.hpp"
#include "dense/dim_index.hpp"
#include "dense/output.hpp"
#include "kernels/index/move_elements.hpp"
#include "sprat/scatter.hpp"

namespace sprat {

Array gather(const Array& x, int dim, const Array& index, const OutOptions& options) {
  const Call call{"gather"};
  const Array table = at_least_1d(x);
  dim = call.dimension(dim, table.ndim());
  const DimIndex places{call, at_least_1d(index), table, dim};
  const CheckedIndex checked = places.checked();

  Output out{call, options.out, index.shape(), x.dtype(), Output::kAnyStrides, {x, index}};
  if (places.names_rows()) {
    take_into(table, dim, checked.values, at_least_1d(out.array()));
  } else {
    kernels::gather_elements(table, dim, places.strided(), at_least_1d(out.array()));
  }
  return std::move(out).finish();
}

Array index_select(const Array& x, int dim, const Array& index, const OutOptions& options) {
  const Call call{"index_select"};
  const Array table = at_least_1d(x);
  dim = call.dimension(dim, table.ndim());
  call.expect_ndim("index", at_least_1d(index), 1);
  if (x.ndim() == 0) call.expect_size("index", at_least_1d(index), 0, 1, "value of a 0-d x");
  const auto checked = CheckedIndex::into_dimension(call, at_least_1d(index), table.shape(), dim);

  const Dims shape = x.ndim() == 0 ? Dims{} : x.shape().with(dim, index.numel());
  Output out{call, options.out, shape, x.dtype(), Output::kAnyStrides, {x, index}};
  take_into(table, dim, checked.values, at_least_1d(out.array()));
  return std::move(out).finish();
}

}  // namespace sprat
