// Checks of the indices that callers pass.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/call.hpp"
#include "kernels/index/scan.hpp"
#include "sprat/array.hpp"

namespace sprat {

/// int64 for int64, and int32 for the other integers. Anything else is an error.
DType index_dtype_of(const Call& call, std::string_view argument, const Array& index);

/// `index` as contiguous int32 or int64: a view where it is that already.
Array as_indices(const Call& call, std::string_view argument, const Array& index);

/// The first of the contiguous `indices`, counted flat, that is not in [0, size).
std::optional<std::int64_t> first_outside(const Array& indices, std::int64_t size);

/// "indptr[1, 2] = 7", of a contiguous array's element `i`.
std::string describe(std::string_view argument, const Array& indices, std::int64_t i);

/// The contiguous `indices` never fall along their last dimension.
void expect_rising(const Call& call, std::string_view argument, const Array& indices);

/// A contiguous index whose values all lie in [0, size).
struct CheckedIndex {
  /// For a 1-d index. Without `given_size`, the size is the least that fits.
  CheckedIndex(const Call& call, std::string_view argument, const Array& index,
               std::optional<std::int64_t> given_size);

  /// For an index of any shape, into one dimension of `shape`.
  static CheckedIndex into_dimension(const Call& call, const Array& index, const Dims& shape,
                                     int dim);

  /// With a read-only copy of the values, as int32 if they fit.
  CheckedIndex owned() const;

  /// Throws, naming the first value that is not in [0, limit).
  [[noreturn]] void report_outside(const Call& call, std::string_view argument, std::int64_t limit,
                                   std::string_view range) const;

  Array values;
  kernels::IndexSummary summary;
  std::int64_t size;

 private:
  CheckedIndex(Array indices, std::optional<std::int64_t> given_size);
};

}  // namespace sprat
