#include "platform/cpu.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>

#include "core/text.hpp"
#include "platform/cgroup.hpp"
#include "platform/compiler.hpp"
#include "platform/environment.hpp"
#include "platform/openmp.hpp"
#include "platform/process.hpp"

#ifdef SPRAT_X86_64
#include <cpuid.h>
#endif

namespace sprat {
namespace {

constexpr int kUnchosen = -1;
constinit std::atomic<int> chosen_isa = kUnchosen;

#ifdef SPRAT_X86_64

struct Features {
  unsigned ebx = 0;
  unsigned ecx = 0;
};

Features features_in(unsigned leaf) noexcept {
  Features features;
  unsigned unused = 0;
  __get_cpuid_count(leaf, 0, &unused, &features.ebx, &features.ecx, &unused);
  return features;
}

// A bit for each kind of register that the system saves when it switches threads.
unsigned saved_registers() noexcept {
  unsigned kinds = 0;
  __asm__ volatile("xgetbv" : "=a"(kinds) : "c"(0) : "edx");
  return kinds;
}

// Each level needs every extension that Highway compiles it with.
Isa best_isa() noexcept {
  constexpr unsigned kYmm = 0x06;
  constexpr unsigned kZmm = 0xe6;
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  const unsigned extended = features_in(7).ebx;
  if (!has(features_in(1).ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) ||
      !has(extended, bit_AVX2 | bit_BMI | bit_BMI2) || !has(saved_registers(), kYmm))
    return Isa::baseline;
  const bool has_avx512 =
      has(extended, bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW | bit_AVX512CD);
  return has_avx512 && has(saved_registers(), kZmm) ? Isa::avx512 : Isa::avx2;
}

#else

Isa best_isa() noexcept { return Isa::baseline; }

#endif

}  // namespace

std::string_view name_of(Isa isa) noexcept {
#ifdef __aarch64__
  constexpr std::string_view kBaseline = "neon";
#else
  constexpr std::string_view kBaseline = "baseline";
#endif
  if (isa == Isa::baseline) return kBaseline;
  return isa == Isa::avx2 ? "avx2" : "avx512";
}

Isa parse_isa(std::string_view name) {
  if (name == "baseline" || name == "neon") return Isa::baseline;
  if (name == "avx2") return Isa::avx2;
  if (name == "avx512") return Isa::avx512;
  throw std::invalid_argument{
      concat("SPRAT_ISA must be 'baseline', 'avx2' or 'avx512', not '", name, "'")};
}

Isa active_isa() {
  if (chosen_isa.load(std::memory_order_relaxed) == kUnchosen) {
    const std::string_view cap = environment("SPRAT_ISA");
    cap_isa(cap.empty() ? Isa::avx512 : parse_isa(cap));
  }
  return static_cast<Isa>(chosen_isa.load(std::memory_order_relaxed));
}

void cap_isa(Isa cap) noexcept { chosen_isa = static_cast<int>(std::min(cap, best_isa())); }

std::int64_t usable_cpus() noexcept {
  const OpenMp* openmp = find_openmp();
  return std::min(openmp != nullptr ? openmp->cpus() : cpus_by_affinity(), cgroup_limits().cpus);
}

}  // namespace sprat
