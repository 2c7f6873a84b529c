// Entries, as a file lists them.
#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <type_traits>

#include "sprat/array.hpp"

namespace sprat::io {

struct Listing {
  /// Unset, with room for that many entries.
  static Listing with_room(std::int64_t entries, int ndim, DType index_dtype, DType dtype) {
    return {Array::empty({ndim, entries}, index_dtype), Array::empty({entries}, dtype)};
  }

  std::int64_t size() const { return values.size(0); }
  /// The first `entries`, which hold on to no more than a few times their own memory.
  Listing first(std::int64_t entries) const;

  Array indices;  ///< (ndim, entries).
  Array values;
};

/// One after another, in contiguous arrays of their promoted dtypes. There is at least one.
Listing joined(std::span<const Listing> parts);

/// Calls `body(std::type_identity<T>{})` with the type in which text holds values of that kind.
template <class Body>
decltype(auto) visit_kind(Kind kind, const Body& body) {
  if (kind == Kind::complex) return body(std::type_identity<std::complex<double>>{});
  if (kind == Kind::floating) return body(std::type_identity<double>{});
  return body(std::type_identity<std::int64_t>{});
}

}  // namespace sprat::io
