// The scalar functions that the standard library lacks.
#pragma once

#include <cmath>
#include <complex>
#include <concepts>

namespace sprat::kernels {

double inverse_erf(double x);

std::complex<double> exp_minus_one(std::complex<double> z);
std::complex<double> log_one_plus(std::complex<double> z);

template <std::floating_point T>
T exp_minus_one(T x) {
  return std::expm1(x);
}

template <std::floating_point T>
T log_one_plus(T x) {
  return std::log1p(x);
}

}  // namespace sprat::kernels
