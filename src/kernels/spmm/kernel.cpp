// Chooses the kernel. Bool, integer and complex values run the same loop as the floating-point
// ones, but on scalars, compiled once.
#include "kernels/spmm/kernel-inl.hpp"

namespace sprat::kernels {

ReduceKernel reduce_kernel(DType dtype, Reduce reduce, bool with_arg) {
  return visit_dtype(dtype, [&]<class T>(std::type_identity<T>) -> ReduceKernel {
    if constexpr (kind_of(dtype_of<T>) == Kind::floating) {
      return tuned_reduce_kernel<T>(reduce, with_arg);
    } else {
      return HWY_NAMESPACE::kernel_on<ScalarLanes<T>>(reduce, with_arg);
    }
  });
}

}  // namespace sprat::kernels
