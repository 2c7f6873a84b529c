// What this machine has.
#pragma once

#include <cstdint>
#include <string_view>

namespace sprat {

/// The instruction sets for which kernels are compiled. NEON is the baseline of 64-bit Arm.
enum class Isa : std::uint8_t { baseline, avx2, avx512 };

std::string_view name_of(Isa isa) noexcept;
Isa parse_isa(std::string_view name);

/// The best instruction set that the CPU runs and `SPRAT_ISA` allows. Throws if that is misspelt.
Isa active_isa();

/// Replaces the cap that `SPRAT_ISA` sets, for tests and benchmarks.
void cap_isa(Isa cap) noexcept;

/// The CPUs that this process may use, by its affinity and its container's quota.
std::int64_t usable_cpus() noexcept;

}  // namespace sprat
