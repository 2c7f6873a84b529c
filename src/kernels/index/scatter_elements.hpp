// The strided scatter: out[..., index[..., i, ...], ...] is reduced with src[..., i, ...].
#pragma once

#include <optional>

#include "kernels/views.hpp"
#include "sprat/reduce.hpp"

namespace sprat::kernels {

struct ScatterElements {
  std::optional<Reduce> reduce;  ///< If none, the last entry wins.
  bool include_initial;          ///< If not, only the slots that no entry names keep their value.
  int dim;
  const StridedIndex& index;
  const Array& src;  ///< At least as large as the index, of the dtype of `out`.
  /// Copied to `out` first, unless it is the very same view.
  const Array& initial;
  const Array& out;
};

/// The order of the arithmetic depends on the shapes alone. Workspace is allocated before the first
/// write. Returns false, with `out` partly written, if it meets an index that is out of range.
bool scatter_elements(const ScatterElements& job);

}  // namespace sprat::kernels
