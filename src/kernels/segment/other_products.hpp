// The segment map whose two passes run in opposite directions: for each entry, the product of the
// others in its group. That is a product's gradient, and it is exact where some are zeros.
#pragma once

#include <cstdint>

#include "kernels/views.hpp"

namespace sprat::kernels {

struct OtherProducts {
  DType dtype;  ///< A wide one.
  std::int64_t slabs;
  std::int64_t width;
  Indices offsets;
  Indices order;  ///< Optional: the row of each of the groups' entries.
  ConstRows x;
  Rows out;  ///< Apart from `x`.
};

void other_products(const OtherProducts& job);

}  // namespace sprat::kernels
