#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "core/text.hpp"
#include "sprat/array.hpp"
#include "sprat/error.hpp"
#include "sprat/reduce.hpp"

namespace sprat {

/// The checks of one public operation. Every error starts with its name.
class Call {
 public:
  constexpr explicit Call(std::string_view name) noexcept : name_(name) {}

  template <class Error = std::invalid_argument, class... Parts>
  [[noreturn, gnu::cold]] void fail(const Parts&... parts) const {
    throw Error{concat(name_, ": ", parts...)};
  }

  /// `dim` counted from the front.
  int dimension(int dim, int ndim) const;
  /// `position` along dimension `dim` of `shape`, counted from the front.
  std::int64_t position(std::int64_t position, const Dims& shape, int dim) const;

  void expect_ndim(std::string_view argument, const Array& array, int ndim) const;
  void expect_size(std::string_view argument, const Array& array, int dim, std::int64_t size,
                   std::string_view of_what) const;
  /// No size is negative.
  void expect_shape(const Dims& shape) const;
  void expect_floating(std::string_view what, DType dtype) const;
  /// `reduce` is not a statistic, has a meaning for `dtype`, and a winner if an arg is wanted.
  void expect_reducible(Reduce reduce, DType dtype, bool with_arg = false) const;

  /// The shape to which both broadcast.
  Dims broadcast(const Dims& a, const Dims& b) const;
  /// `shape` broadcasts to `target`, which is that of `what`.
  void expect_broadcasts(std::string_view argument, const Dims& shape, std::string_view what,
                         const Dims& target) const;

 private:
  std::string_view name_;
};

}  // namespace sprat
