// Assembles a `ReduceKernel` for the target being compiled.
#if defined(SPRAT_KERNELS_SPMM_KERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_SPMM_KERNEL_INL
#undef SPRAT_KERNELS_SPMM_KERNEL_INL
#else
#define SPRAT_KERNELS_SPMM_KERNEL_INL
#endif

#include "kernels/spmm/blocks-inl.hpp"
#include "kernels/spmm/column-inl.hpp"
#include "kernels/spmm/stage-inl.hpp"
#include "kernels/spmm/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

template <class L, class Policy>
constexpr ReduceKernel kKernel = [] {
  ReduceKernel kernel{.stage_bounds = stage_bounds,
                      .stage_places = stage_places,
                      .stage_weights = stage_weights<L>,
                      .reduce = reduce_batch<L, Policy>,
                      .merge = merge_pieces<typename L::Element, Policy>,
                      .fence = fence_streaming_stores};
  if constexpr (L::kLanes > 1 && Policy::kInterleaves)
    kernel.reduce_column = reduce_column<L, Policy>;
  if constexpr (std::is_same_v<Policy, Sum> && std::is_floating_point_v<typename L::Number>) {
    kernel.reduce_block_line = reduce_block_line<L>;
  }
  return kernel;
}();

template <class L>
ReduceKernel kernel_on(Reduce reduce, bool with_arg) {
  if (reduce == Reduce::max)
    return with_arg ? kKernel<L, Extreme<true, true>> : kKernel<L, Extreme<true, false>>;
  if (reduce == Reduce::min)
    return with_arg ? kKernel<L, Extreme<false, true>> : kKernel<L, Extreme<false, false>>;
  return reduce == Reduce::prod ? kKernel<L, Product> : kKernel<L, Sum>;
}

template <class T>
ReduceKernel vector_kernel(Reduce reduce, bool with_arg) {
  return kernel_on<Lanes<T>>(reduce, with_arg);
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
