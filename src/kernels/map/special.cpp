#include "kernels/map/special.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

namespace sprat::kernels {

// Winitzki's closed form is good to three digits, and each of Halley's steps about triples them.
double inverse_erf(double x) {
  using Limits = std::numeric_limits<double>;
  const double size = std::abs(x);
  if (!(size < 1)) return size == 1 ? x * Limits::infinity() : Limits::quiet_NaN();
  constexpr double kSlope = 2 * std::numbers::inv_sqrtpi;
  if (size < 1e-9) return x / kSlope;

  constexpr double kShape = 0.147;
  const double w = -std::log((1 - size) * (1 + size));
  const double t = 2 / (std::numbers::pi * kShape) - w / 2;
  double y = std::sqrt(std::max(std::sqrt(t * t + w / kShape) - t, 0.0));
  for (int step = 0; step < (size < 0.99 ? 2 : 3); ++step) {
    const double miss = size < 0.5 ? std::erf(y) - size : (1 - size) - std::erfc(y);
    const double newton = miss / (kSlope * std::exp(-y * y));
    y -= newton / (1 + y * newton);
  }
  return std::copysign(y, x);
}

std::complex<double> exp_minus_one(std::complex<double> z) {
  if (!(std::abs(z.real()) < 1)) return std::exp(z) - 1.0;
  const double half_sine = std::sin(z.imag() / 2);
  return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine,
          std::exp(z.real()) * std::sin(z.imag())};
}

std::complex<double> log_one_plus(std::complex<double> z) {
  if (!(std::norm(z) < 0.25)) return std::log(1.0 + z);
  return {std::log1p(z.real() * (2 + z.real()) + z.imag() * z.imag()) / 2,
          std::atan2(z.imag(), 1 + z.real())};
}

}  // namespace sprat::kernels
