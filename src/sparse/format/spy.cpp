// A coarse picture of a pattern.
#include <algorithm>

#include "core/call.hpp"
#include "core/element.hpp"
#include "kernels/index/tabulate.hpp"
#include "sparse/format/pattern.hpp"
#include "sprat/scatter.hpp"

namespace sprat {

Array SparseTensor::spy(std::int64_t rows, std::int64_t columns) const {
  const Call call{"spy"};
  const Geometry& geometry = pattern_->geometry();
  expect_matrix(call, geometry);
  if (rows < 1 || columns < 1) call.fail("the grid must have cells, but is ", Dims{rows, columns});

  const int first = geometry.batch_dim();
  const Dims matrix = geometry.shape.after(first);
  const std::int64_t height = std::max<std::int64_t>(ceil_div(matrix[0], rows), 1);
  const std::int64_t width = std::max<std::int64_t>(ceil_div(matrix[1], columns), 1);
  Array counts =
      Array::zeros({ceil_div(matrix[0], height), ceil_div(matrix[1], width)}, DType::int64);

  const Coordinates coordinates = pattern_->coordinates();
  const Array cells = kernels::tabulate(
      pattern_->elements(), index_dtype_for(counts.numel()),
      [=, row = kernels::Indices{coordinates[first]},
       column = kernels::Indices{coordinates[first + 1]}, across = counts.size(1)](std::int64_t p) {
        return row[p] / height * across + column[p] / width;
      });
  const Array flat = counts.reshape({counts.numel()});
  scatter_add(flat, 0, cells, 1, {.out = flat});
  return counts;
}

}  // namespace sprat
