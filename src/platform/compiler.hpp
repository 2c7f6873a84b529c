// What sprat asks of a compiler beyond standard C++. GCC and Clang spell all of it alike.
#pragma once

#include <cstdint>

#if !defined(__GNUC__) && !defined(__clang__)
#error "sprat needs GCC or Clang. On Windows, that is Clang."
#elif defined(_WIN32) && !defined(__clang__)
#error "On Windows sprat needs Clang, since GCC there does not align AVX's registers on the stack."
#endif

#ifdef __x86_64__
#define SPRAT_X86_64
#endif

/// For a lambda too. A function that only prefetches needs it, or GCC drops its calls.
#define SPRAT_INLINE __attribute__((always_inline))
#define SPRAT_NOINLINE __attribute__((noinline))
/// The only pointer through which its memory is reached.
#define SPRAT_RESTRICT __restrict

#define SPRAT_PRAGMA(text) _Pragma(#text)
#define SPRAT_UNROLL_BY(times) SPRAT_PRAGMA(GCC unroll times)
/// Unrolls the next loop, so that the array it indexes can live in registers.
#define SPRAT_UNROLL SPRAT_UNROLL_BY(16)

namespace sprat {

/// The nearest cache into which a line is brought.
enum class CacheLevel : std::uint8_t { second = 2, first = 3 };

/// Any address will do, as nothing is read from it.
template <CacheLevel kLevel = CacheLevel::first>
SPRAT_INLINE inline void prefetch_line(const void* address) noexcept {
  __builtin_prefetch(address, 0, static_cast<int>(kLevel));
}

template <CacheLevel kLevel = CacheLevel::first>
SPRAT_INLINE inline void prefetch_to_write(const void* address) noexcept {
  __builtin_prefetch(address, 1, static_cast<int>(kLevel));
}

/// `value`, of which the compiler then knows nothing. A loop's counter that passes through here is
/// used as the loop left it, where GCC would spend instructions on working it out again.
SPRAT_INLINE inline std::int64_t opaque(std::int64_t value) noexcept {
  asm("" : "+r"(value));
  return value;
}

constexpr bool product_overflows(std::int64_t a, std::int64_t b) noexcept {
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product);
}

}  // namespace sprat
