// Gather and scatter, with PyTorch's meaning, for any rank, dimension and strides.
//
// An index may not be negative. One that is expanded along the other dimensions moves whole rows.
#pragma once

#include <concepts>
#include <optional>
#include <utility>

#include "sprat/array.hpp"
#include "sprat/reduce.hpp"

namespace sprat {

struct OutOptions {
  std::optional<Array> out = {};
};

/// `out[i, j] = x[index[i, j], j]` for `dim` 0, and likewise for the others.
Array gather(const Array& x, int dim, const Array& index, const OutOptions& options = {});

/// The slices of `x` along `dim` that the 1-d `index` names.
Array index_select(const Array& x, int dim, const Array& index, const OutOptions& options = {});

/// What a scatter sends: an array at least as large as the index, or one number for every entry.
/// A number, or a 0-d array, takes the dtype of `x`, and is an error if that cannot hold it.
struct Source {
  Source(Array values) : array(std::move(values)) {}
  template <std::convertible_to<Scalar> Number>
  Source(Number number) : array(Array::full({}, number, Scalar{number}.dtype())) {}

  Array array;
};

/// `x`, with `x[index[i, j], j] = src[i, j]` for `dim` 0. The last duplicate wins.
/// `.out = x` is the in-place form, as for the other scatters.
Array scatter(const Array& x, int dim, const Array& index, const Source& src,
              const OutOptions& options = {});

Array scatter_add(const Array& x, int dim, const Array& index, const Source& src,
                  const OutOptions& options = {});

struct ScatterReduceOptions {
  /// Whether `x` joins the reduction. If not, it stays only in the slots that no index names.
  bool include_self = true;
  std::optional<Array> out = {};
};

Array scatter_reduce(const Array& x, int dim, const Array& index, const Source& src, Reduce reduce,
                     const ScatterReduceOptions& options = {});

}  // namespace sprat
