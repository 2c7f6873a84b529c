// Chooses the kernel. Bool, integer and complex32 values, and complex products, run the same loop
// as the others, but on scalars, compiled once.
#include "kernels/spmm/kernel-inl.hpp"

namespace sprat::kernels {

ReduceKernel reduce_kernel(DType dtype, Reduce reduce, bool with_arg) {
  return visit_dtype(dtype, [&]<class T>(std::type_identity<T>) -> ReduceKernel {
    if constexpr (kind_of(dtype_of<T>) == Kind::floating) {
      return tuned_reduce_kernel<T>(reduce, with_arg);
    } else if constexpr (ComplexElement<T>) {
      using HWY_NAMESPACE::kKernel;
      if (reduce == Reduce::prod) return kKernel<ScalarLanes<T>, HWY_NAMESPACE::Product>;
      if constexpr (std::is_same_v<T, Wide<T>>) {
        return complex_sum_kernel<T>();
      } else {
        return kKernel<ScalarLanes<T>, HWY_NAMESPACE::Sum>;
      }
    } else {
      return HWY_NAMESPACE::kernel_on<ScalarLanes<T>>(reduce, with_arg);
    }
  });
}

}  // namespace sprat::kernels
