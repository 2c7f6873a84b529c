// Both gradients of a grouped reduction of `weight[e] * x[source[e]]`, in one pass over the
// sources. The values are float32 or float64.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/spmm/spmm.hpp"
#include "kernels/views.hpp"

namespace sprat::kernels {

/// The entries, grouped by one of their ends.
struct EntriesByEnd {
  Indices offsets;
  Indices ids;         ///< Optional: the number of each.
  Indices other_ends;  ///< In the same order.
};

struct SpmmVjp {
  DType dtype;
  std::int64_t width;  ///< Not 0.
  EntriesByEnd by_source;
  Weights weights;
  ConstRows x;
  ConstRows grad;
  /// Either is optional. `of_weights` is contiguous, (entries, heads). It may be the weights
  /// themselves, which is faster, since both are in scattered places.
  Rows of_x;
  void* of_weights;
};

/// Whether `gradient_to_all` is quicker than a pass for each gradient.
bool one_pass_pays(std::int64_t width);

/// Whether `shortened_winners` repays its own pass.
bool short_winners_pay(std::int64_t width, std::int64_t entries);

/// For a sum: every entry gets its group's gradient.
void gradient_to_all(const SpmmVjp& job);

/// Each group's gradient goes to the entry of it that its `arg` names, if any. The arg is int32 if
/// that can hold the number of entries, and otherwise int64.
void gradient_to_winners(const SpmmVjp& job, ConstRows arg);

/// An arg in a quarter of the bytes, for groups whose entries are numbered by `offsets` alone. It
/// is int32 and contiguous, (groups, width). Gives nothing if one is not from 0 to the entries.
std::optional<Array> shortened_winners(Indices offsets, const Array& arg);

/// `gradient_to_winners`, from `shortened_winners`.
void gradient_to_short_winners(const SpmmVjp& job, const Array& winners);

/// Each group's gradient is shared equally by the entries that tie for it.
void gradient_to_ties(const SpmmVjp& job, bool is_max, const EntriesByEnd& by_group);

}  // namespace sprat::kernels
