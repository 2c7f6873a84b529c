// The SDDMM engine: out[p, h] = dot(a[a.index[p], h, :], b[b.index[p], h, :]).
#pragma once

#include <cstdint>

#include "kernels/views.hpp"

namespace sprat::kernels {

struct DotOperand {
  ConstRows rows;
  Indices index;
  /// Their size in all, or 0 if they are named in order. It only decides what is prefetched.
  std::int64_t scattered_bytes;
};

struct Sddmm {
  DType dtype;
  std::int64_t heads;
  std::int64_t width;  ///< Of one head. A row holds its heads one after another.
  DotOperand a;
  DotOperand b;
  /// With one head, they may replace `a.index`: row `r` is in the pairs [a_runs[r], a_runs[r + 1]).
  Indices a_runs = {};
  const void* added = nullptr;  ///< Optional, for real floating point: a wide term for each dot.
  void* out;                    ///< Contiguous.
  bool wide_out = false;        ///< Whether `out` has the wide dtype.
};

/// The order of each sum depends on the width alone.
void sddmm(Sddmm job);

}  // namespace sprat::kernels
