// Method. The Box-Muller transform turns each two of the generator's outputs into two normal
// numbers.
#include "kernels/map/random.hpp"

#include <cmath>
#include <complex>
#include <numbers>

#include "core/element.hpp"
#include "core/parallel.hpp"
#include "core/shape.hpp"
#include "kernels/map/generator.hpp"

namespace sprat::kernels {
namespace {

// In (0, 1].
double uniform(Generator generator, std::int64_t i) noexcept {
  return static_cast<double>((generator.at(i) >> 11) + 1) * 0x1p-53;
}

// Two independent standard normal numbers.
std::complex<double> normal_pair(Generator generator, std::int64_t pair) noexcept {
  return std::polar(std::sqrt(-2 * std::log(uniform(generator, 2 * pair))),
                    2 * std::numbers::pi * uniform(generator, 2 * pair + 1));
}

}  // namespace

void fill_normal(const Array& values, double mean, double deviation, std::uint64_t seed) {
  const Generator generator{seed};
  const std::int64_t count = values.numel();
  visit_dtype(values.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (kind_of(dtype_of<T>) >= Kind::floating) {
      T* value = values.mutable_data<T>();
      const std::int64_t pairs = ComplexElement<T> ? count : ceil_div(count, 2);
      parallel_ranges(pairs, kLightGrain / 32, [=](Range range) {
        for (std::int64_t i = range.begin; i < range.end; ++i) {
          const std::complex<double> pair = deviation * normal_pair(generator, i);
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
