// The table of unary operations: for each, the values that it takes and its scalar formula.
//
// A formula is called on float and double, on int64 if it takes `kIntegers`, and on complex<double>
// if it takes `kComplex`. Any other operation takes integers and bool as a float that holds them.
// The type that a formula returns gives the result's dtype.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <tuple>
#include <type_traits>

#include "kernels/map/special.hpp"
#include "sprat/unary.hpp"

namespace sprat::kernels {

enum Takes : std::uint8_t { kReals = 0, kIntegers = 1, kComplex = 2, kAll = kIntegers | kComplex };

template <Unary kWhich, Takes kValues, class Function>
struct Formula {
  static constexpr Unary kOperation = kWhich;
  static constexpr Takes kTakes = kValues;
  Function of;
};

namespace formulas {

template <Unary kOperation, Takes kTakes, class Function>
constexpr Formula<kOperation, kTakes, Function> row(Function of) {
  return {of};
}

template <class T>
constexpr bool kIsComplex = std::is_same_v<T, std::complex<double>>;

// The least integer wraps to itself.
template <class T>
T negated(T x) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(0 - static_cast<std::uint64_t>(x));
  else
    return -x;
}

template <class T>
auto magnitude(T x) {
  if constexpr (std::is_integral_v<T>)
    return x < 0 ? negated(x) : x;
  else
    return std::abs(x);
}

// Of a real number, it is 0 or pi, or NaN.
template <class T>
auto angle_of(T x) {
  if constexpr (kIsComplex<T>)
    return std::arg(x);
  else
    return x != x ? x : x < 0 ? std::numbers::pi_v<T> : T{0};
}

template <class T>
T conjugate(T x) {
  if constexpr (kIsComplex<T>)
    return std::conj(x);
  else
    return x;
}

// Of NaN, it is 0.
template <class T>
T direction(T x) {
  if constexpr (kIsComplex<T>)
    return x == 0.0 ? T{} : x / std::abs(x);
  else
    return (x > 0 ? T{1} : T{0}) - (x < 0 ? T{1} : T{0});
}

// An integer is whole already, and would lose bits on its way through a double.
template <class T, class Round>
T whole(T x, const Round& round) {
  if constexpr (std::is_integral_v<T>)
    return x;
  else
    return round(x);
}

template <class T>
T truncated(T x) {
  return whole(x, [](auto real) { return std::trunc(real); });
}

template <class T, class Test>
bool either_part(T x, const Test& test) {
  if constexpr (kIsComplex<T>)
    return test(x.real()) || test(x.imag());
  else
    return test(x);
}

template <class T>
T scaled(T x, double factor) {
  return x * static_cast<T>(factor);
}

using enum Unary;
using std::numbers::pi;

// clang-format off
inline constexpr std::tuple kTable{
    row<abs,      kAll     >([](auto x) { return magnitude(x); }),
    row<angle,    kComplex >([](auto x) { return angle_of(x); }),
    row<asin,     kComplex >([](auto x) { return std::asin(x); }),
    row<asinh,    kComplex >([](auto x) { return std::asinh(x); }),
    row<atan,     kComplex >([](auto x) { return std::atan(x); }),
    row<atanh,    kComplex >([](auto x) { return std::atanh(x); }),
    row<ceil,     kIntegers>([](auto x) { return whole(x, [](auto y) { return std::ceil(y); }); }),
    row<conj,     kAll     >([](auto x) { return conjugate(x); }),
    row<deg2rad,  kReals   >([](auto x) { return scaled(x, pi / 180); }),
    row<erf,      kReals   >([](auto x) { return std::erf(x); }),
    row<erfinv,   kReals   >([](auto x) { return static_cast<decltype(x)>(inverse_erf(x)); }),
    row<expm1,    kComplex >([](auto x) { return exp_minus_one(x); }),
    row<floor,    kIntegers>([](auto x) { return whole(x, [](auto y) { return std::floor(y); }); }),
    row<frac,     kIntegers>([](auto x) { return x - truncated(x); }),
    row<isinf,    kAll     >([](auto x) { return either_part(x, [](auto y) { return std::isinf(static_cast<double>(y)); }); }),
    row<isnan,    kAll     >([](auto x) { return x != x; }),
    row<isneginf, kIntegers>([](auto x) { return static_cast<double>(x) == -HUGE_VAL; }),
    row<isposinf, kIntegers>([](auto x) { return static_cast<double>(x) == HUGE_VAL; }),
    row<log1p,    kComplex >([](auto x) { return log_one_plus(x); }),
    row<neg,      kAll     >([](auto x) { return negated(x); }),
    row<rad2deg,  kReals   >([](auto x) { return scaled(x, 180 / pi); }),
    row<relu,     kIntegers>([](auto x) { return x < 0 ? 0 : x; }),
    row<round,    kIntegers>([](auto x) { return whole(x, [](auto y) { return std::rint(y); }); }),
    row<sgn,      kAll     >([](auto x) { return direction(x); }),
    row<sign,     kIntegers>([](auto x) { return direction(x); }),
    row<signbit,  kIntegers>([](auto x) { return std::signbit(static_cast<double>(x)); }),
    row<sin,      kComplex >([](auto x) { return std::sin(x); }),
    row<sinh,     kComplex >([](auto x) { return std::sinh(x); }),
    row<sqrt,     kComplex >([](auto x) { return std::sqrt(x); }),
    row<tan,      kComplex >([](auto x) { return std::tan(x); }),
    row<tanh,     kComplex >([](auto x) { return std::tanh(x); }),
    row<trunc,    kIntegers>([](auto x) { return truncated(x); }),
};
// clang-format on

}  // namespace formulas

/// Calls `body` with the `Formula` of `operation`.
template <std::size_t I = 0, class Body>
decltype(auto) visit_formula(Unary operation, const Body& body) {
  constexpr const auto& kFormula = std::get<I>(formulas::kTable);
  static_assert(kFormula.kOperation == static_cast<Unary>(I), "the table is in the enum's order");
  if constexpr (I + 1 < std::tuple_size_v<decltype(formulas::kTable)>) {
    if (operation != static_cast<Unary>(I)) return visit_formula<I + 1>(operation, body);
  }
  return body(kFormula);
}

}  // namespace sprat::kernels
