#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/spmm/float64.cpp"
#include <hwy/foreach_target.h>

#include "kernels/spmm/kernel-inl.hpp"

#if HWY_ONCE
namespace sprat::kernels {

template <>
ReduceKernel tuned_reduce_kernel<double>(Reduce reduce, bool with_arg) {
  return SPRAT_DISPATCH(vector_kernel<double>)(reduce, with_arg);
}

}  // namespace sprat::kernels
#endif
