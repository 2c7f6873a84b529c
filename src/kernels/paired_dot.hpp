// The paired-dot engine: out[p, h] = dot(a[a_rows[p], h, :], b[b_rows[p], h, :]).
#pragma once

#include <cstdint>

#include "kernels/views.hpp"

namespace sprat::kernels {

struct PairedDot {
  DType dtype;
  std::int64_t heads;
  std::int64_t width;  ///< Of one head. A row holds its heads one after another.
  ConstRows a;
  Indices a_rows;
  ConstRows b;
  Indices b_rows;
  void* out;              ///< Contiguous.
  bool wide_out = false;  ///< Whether `out` has the wide dtype.
};

/// The order of each sum depends on the width alone.
void paired_dot(const PairedDot& job);

}  // namespace sprat::kernels
