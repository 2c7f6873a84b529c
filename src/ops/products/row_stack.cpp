#include "ops/products/row_stack.hpp"

#include <array>

#include "core/element.hpp"
#include "dense/rows.hpp"
#include "kernels/index/tabulate.hpp"
#include "sparse/format/match.hpp"

namespace sprat {

RowStack RowStack::of(const SparseTensor& tensor, DType dtype, bool every_row) {
  const Pattern& pattern = tensor.pattern();
  const int last = tensor.ndim() - 1;
  const Dims shape = tensor.shape().first(last);
  every_row = every_row || tensor.layout() == Layout::csr ||
              kernels::table_pays(volume(shape), pattern.elements());
  const Arrangement& sorted = pattern.arranged(every_row ? Layout::csr : Layout::coo);
  const Array elements = element_values(tensor);
  const Array values = (sorted.firsts ? sorted.values_from(elements) : elements)
                           .astype(dtype)
                           .astype(wide_dtype(dtype))
                           .contiguous();
  if (every_row) return {{sorted.indptr, sorted.indices, values}, shape, std::nullopt};

  const Coordinates all = Coordinates::rows_of(sorted.indices);
  const Array offsets = group_by_position(all.first(last), sorted.entries(), shape).offsets;
  return {{offsets, all[last], values},
          shape,
          all.first(last).take(offsets.narrow(0, 0, offsets.numel() - 1))};
}

Coordinates RowStack::places_of(const Array& offsets) const {
  return places ? places->take(keys_of(offsets)) : delinearize(keys_of(offsets), shape);
}

Array RowStack::find(Points sought) {
  Coordinates& own = sought.coordinates =
      sought.coordinates.after(sought.coordinates.ndim() - shape.size());
  for (int d = 0; d + 1 < shape.size(); ++d) {
    if (shape[d] == 1) own[d] = Array::zeros({sought.count}, DType::int32);
  }
  if (!places) return linearize(own, sought.count, shape);

  const std::int64_t listed = rows.offsets.numel() - 1;
  rows.offsets =
      concatenate(std::array{rows.offsets, Array::of({entries()})}, 0, rows.offsets.dtype());
  const PositionSearch search{*places, listed, own};
  return kernels::tabulate(sought.count, index_dtype_for(listed), [&](std::int64_t p) {
    const Range found = search(p);
    return found.size() == 0 ? listed : found.begin;
  });
}

}  // namespace sprat
