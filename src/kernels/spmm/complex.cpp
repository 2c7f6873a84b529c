#include <complex>

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/spmm/complex.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/complex_lanes-inl.hpp"
#include "kernels/spmm/kernel-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

ReduceKernel complex_sums(DType dtype) {
  return dtype == DType::complex64 ? kKernel<ComplexLanes<std::complex<float>>, Sum>
                                   : kKernel<ComplexLanes<std::complex<double>>, Sum>;
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

ReduceKernel complex_sum_kernel(DType dtype) { return SPRAT_DISPATCH(complex_sums)(dtype); }

}  // namespace sprat::kernels
#endif
