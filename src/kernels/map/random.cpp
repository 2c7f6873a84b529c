// Method. The generator is SplitMix64, whose state is a counter, so any thread can start anywhere.
// The Box-Muller transform turns each two of its outputs into two normal numbers.
#include "kernels/map/random.hpp"

#include <cmath>
#include <complex>
#include <numbers>

#include "core/element.hpp"
#include "core/parallel.hpp"
#include "core/shape.hpp"

namespace sprat::kernels {
namespace {

constexpr std::uint64_t mixed(std::uint64_t bits) noexcept {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// In (0, 1].
double uniform(std::uint64_t key, std::int64_t counter) noexcept {
  const std::uint64_t state = key + static_cast<std::uint64_t>(counter + 1) * 0x9e3779b97f4a7c15;
  return static_cast<double>((mixed(state) >> 11) + 1) * 0x1p-53;
}

// Two independent standard normal numbers.
std::complex<double> normal_pair(std::uint64_t key, std::int64_t pair) noexcept {
  return std::polar(std::sqrt(-2 * std::log(uniform(key, 2 * pair))),
                    2 * std::numbers::pi * uniform(key, 2 * pair + 1));
}

}  // namespace

void fill_normal(const Array& values, double mean, double deviation, std::uint64_t seed) {
  const std::uint64_t key = mixed(seed);
  const std::int64_t count = values.numel();
  visit_dtype(values.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (kind_of(dtype_of<T>) >= Kind::floating) {
      T* value = values.mutable_data<T>();
      const std::int64_t pairs = ComplexElement<T> ? count : ceil_div(count, 2);
      parallel_ranges(pairs, kLightGrain / 32, [=](Range range) {
        for (std::int64_t i = range.begin; i < range.end; ++i) {
          const std::complex<double> pair = deviation * normal_pair(key, i);
          if constexpr (ComplexElement<T>) {
            value[i] = convert<T>(mean + pair / std::numbers::sqrt2);
          } else {
            value[2 * i] = convert<T>(mean + pair.real());
            if (2 * i + 1 < count) value[2 * i + 1] = convert<T>(mean + pair.imag());
          }
        }
      });
    }
  });
}

}  // namespace sprat::kernels
