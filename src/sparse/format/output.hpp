#pragma once

#include <string>

#include "core/call.hpp"
#include "sprat/sparse.hpp"

namespace sprat {

/// Its layout, shape, dense dimensions and blocks, for an error.
std::string form_of(const SparseTensor& tensor);

/// Hands a fresh result to a sparse `out`, if there is one, and returns what the caller is to get.
/// An `out` on the result's pattern is written in place, and any other takes that pattern.
SparseTensor deliver(const Call& call, const SparseTensor& result, SparseTensor* out);

/// The contiguous values of a result on the pattern of `like`, each of which depends only on the
/// value of `input` at its own place. They are those of `out` itself where that can be.
class ValuesOutput {
 public:
  ValuesOutput(const Call& call, const SparseTensor& like, DType dtype, const Array& input,
               SparseTensor* out);

  const Array& values() const noexcept { return result_.values(); }
  SparseTensor finish() &&;

 private:
  Call call_;
  SparseTensor* out_;
  bool direct_;
  SparseTensor result_;
};

}  // namespace sprat
