#include "platform/cpu.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <thread>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "core/text.hpp"
#include "platform/cgroup.hpp"
#include "platform/environment.hpp"

namespace sprat {
namespace {

constexpr int kUnchosen = -1;
constinit std::atomic<int> chosen_isa = kUnchosen;

// Each level needs every extension that Highway compiles it with.
Isa best_isa() noexcept {
#ifdef __x86_64__
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                    __builtin_cpu_supports("f16c");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512cd");
  if (avx2) return avx512 ? Isa::avx512 : Isa::avx2;
#endif
  return Isa::baseline;
}

std::int64_t cpus_by_affinity() noexcept {
#if defined(_OPENMP)
  return omp_get_num_procs();  // still the whole set after OMP_PROC_BIND has pinned this thread
#elif defined(__linux__)
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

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

std::int64_t usable_cpus() noexcept { return std::min(cpus_by_affinity(), cgroup_limits().cpus); }

}  // namespace sprat
