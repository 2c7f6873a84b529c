// Checks of the indices that callers pass.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/call.hpp"
#include "kernels/index_scan.hpp"
#include "sprat/array.hpp"

namespace sprat {

/// int64 for int64, and int32 for the other integers. Anything else is an error.
DType index_dtype_of(const Call& call, std::string_view argument, const Array& index);

/// `index` as contiguous int32 or int64: a view where it is that already.
Array as_indices(const Call& call, std::string_view argument, const Array& index);

/// The first of the contiguous `indices`, counted flat, that is not in [0, size).
std::optional<std::int64_t> first_outside(const Array& indices, std::int64_t size);

/// A 1-d index whose values all name one of `size` groups.
struct CheckedIndex {
  /// Without `given_size`, the size is the least that fits.
  CheckedIndex(const Call& call, std::string_view argument, const Array& index,
               std::optional<std::int64_t> given_size);

  Array values;
  kernels::IndexSummary summary;
  std::int64_t size;
};

}  // namespace sprat
