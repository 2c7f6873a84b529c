// From a group's wide totals to its row of the result: the epilogue, and the merge of pieces.
#if defined(SPRAT_KERNELS_SPMM_FINISH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_SPMM_FINISH_INL
#undef SPRAT_KERNELS_SPMM_FINISH_INL
#else
#define SPRAT_KERNELS_SPMM_FINISH_INL
#endif

#include <algorithm>
#include <cstdint>

#include "core/parallel.hpp"
#include "kernels/pairwise.hpp"
#include "kernels/spmm/kernel.hpp"
#include "kernels/spmm/policies-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

/// Applies a job's `Epilogue` to some columns, of which there are at least `L::kLanes`.
template <class L, class Policy>
class Finisher {
 public:
  using T = typename L::Element;
  using Number = typename L::Number;
  using Vector = typename L::Vector;

  Finisher(const Destination& to, Range columns)
      : to_(to),
        columns_(columns),
        joins_(to.initial && to.job->epilogue.include_initial),
        mean_(to.job->reduce == Reduce::mean) {
    if (to.plain) return;
    alpha_ = scalar_as<Number>(to.job->epilogue.alpha);
    beta_ = scalar_as<Number>(to.job->epilogue.beta);
  }

  HWY_NOINLINE void operator()(std::int64_t group, std::int64_t entries,
                               const Number* totals) const {
    T* out = reinterpret_cast<T*>(to_.out.row(group)) + columns_.begin;
    const T* initial =
        to_.initial ? reinterpret_cast<const T*>(to_.initial.row(group)) + columns_.begin : nullptr;
    if (entries == 0 && initial != nullptr && (!joins_ || beta_ == Number{1})) {
      if (out != initial) std::copy_n(initial, columns_.size(), out);
      return;
    }

    // The last vector may overlap the one before, so read it before `out` replaces `initial`.
    const std::int64_t last = columns_.size() - L::kLanes;
    const Vector tail = finished(totals, initial, last, entries);
    for (std::int64_t c = 0; c < last; c += L::kLanes) {
      L::store(finished(totals, initial, c, entries), out + c);
    }
    L::store(tail, out + last);
  }

 private:
  HWY_INLINE Vector finished(const Number* totals, const T* initial, std::int64_t c,
                             std::int64_t entries) const {
    Vector v = L::load_wide(totals + c);
    if constexpr (std::is_same_v<Policy, Sum>) {
      if (entries > 0) v = L::mul(L::splat(alpha_), v);
      if (joins_) v = L::mul_add(L::splat(beta_), L::load(initial + c), v);
      if (mean_) v = L::divide(v, std::max<std::int64_t>(entries + (joins_ ? 1 : 0), 1));
    } else if (joins_) {
      v = Policy::template combine<L>(L::load(initial + c), v);
    }
    return v;
  }

  const Destination& to_;
  Range columns_;
  bool joins_;
  bool mean_;
  Number alpha_{1};
  Number beta_{1};
};

/// Folds every piece into the first, and finishes that.
template <class T, class Policy>
void merge_pieces(const Pieces& pieces) {
  using L = ScalarLanes<T>;
  using Number = typename L::Number;
  const std::int64_t width = pieces.to.width;
  const std::int64_t arg_bytes = size_of(pieces.to.job->arg_dtype);
  const auto partial = [&](std::int64_t piece) HWY_ATTR {
    return reinterpret_cast<Number*>(pieces.partials.row(piece));
  };
  fold_pairwise(pieces.count, [&](std::int64_t earlier, std::int64_t later) HWY_ATTR {
    Number* totals = partial(earlier);
    const Number* others = partial(later);
    for (std::int64_t c = 0; c < width; ++c) {
      if constexpr (Policy::kTracksArg) {
        if (!L::template beats<Policy::kMax>(others[c], totals[c])) continue;
        std::copy_n(pieces.args.row(later) + c * arg_bytes, arg_bytes,
                    pieces.args.row(earlier) + c * arg_bytes);
      }
      totals[c] = Policy::template combine<L>(totals[c], others[c]);
    }
  });
  if constexpr (Policy::kTracksArg)
    std::copy_n(pieces.args.data, width * arg_bytes, pieces.to.arg.data);
  Finisher<L, Policy>{pieces.to, {0, width}}(0, pieces.entries, partial(0));
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
