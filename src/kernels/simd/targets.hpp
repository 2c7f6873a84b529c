// The instruction sets for which Highway compiles each kernel, and the choice among them.
// Include this before any Highway header. Nothing here needs Highway's compiled library.
#pragma once

#include "platform/compiler.hpp"

#if defined(SPRAT_X86_64) && !defined(SPRAT_ONE_TARGET)
#define HWY_DISABLED_TARGETS (~(HWY_BASELINE_TARGETS | HWY_AVX2 | HWY_AVX3))
#else
#define HWY_COMPILE_ONLY_STATIC
// Register tiles are arrays of vectors, which SVE's sizeless types cannot form.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif

// Highway would otherwise require AES, which some virtual machines hide and no kernel uses.
#define HWY_DISABLE_PCLMUL_AES

#include <type_traits>

#include "platform/cpu.hpp"

namespace sprat::kernels {

/// A build for a newer CPU than the baseline lacks the targets below it, which are then null.
template <class Function>
Function choose_target(Function baseline, std::type_identity_t<Function> avx2,
                       std::type_identity_t<Function> avx512) {
  const Isa isa = active_isa();
  if (isa >= Isa::avx512 && avx512 != nullptr) return avx512;
  if (isa >= Isa::avx2 && avx2 != nullptr) return avx2;
  return baseline;
}

}  // namespace sprat::kernels

/// The function `name` of the active instruction set.
#define SPRAT_DISPATCH(name) \
  choose_target(&HWY_STATIC_DISPATCH(name), HWY_CHOOSE_AVX2(name), HWY_CHOOSE_AVX3(name))
