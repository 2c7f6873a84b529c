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

template <class T>
ReduceKernel complex_sums() {
  return kKernel<ComplexLanes<T>, Sum>;
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

template <class T>
ReduceKernel complex_sum_kernel() {
  return SPRAT_DISPATCH(complex_sums<T>)();
}

template ReduceKernel complex_sum_kernel<std::complex<float>>();
template ReduceKernel complex_sum_kernel<std::complex<double>>();

}  // namespace sprat::kernels
#endif
