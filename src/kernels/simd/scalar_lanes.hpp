#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <type_traits>

#include "core/element.hpp"

namespace sprat::kernels {

/// The operations from which kernels are written, on one element of any dtype.
/// `VectorLanes` has the same ones on a vector. Memory holds `Element`s, and arithmetic is on
/// `Number`s, the wide type.
template <class T>
struct ScalarLanes {
  using Element = T;
  using Number = Wide<T>;
  using Vector = Number;
  using Mask = bool;

  template <std::size_t>
  using Capped = ScalarLanes;

  static constexpr std::int64_t kLanes = 1;
  static constexpr int kRegisters = 16;

  static Vector splat(Number value) { return value; }
  static Vector load(const T* from) { return convert<Number>(*from); }
  /// For a vector with several uses, each of which GCC would otherwise make read the memory.
  static Vector load_once(const T* from) { return load(from); }
  static Vector load_wide(const Number* from) { return *from; }
  static void store(Vector v, T* to) { *to = convert<T>(v); }
  static void store_wide(Vector v, Number* to) { *to = v; }
  /// A store that may bypass the cache. `to` is aligned to a whole vector.
  static void stream(Vector v, T* to) { store(v, to); }

  /// Stores or streams a small whole number, plus `first`.
  static void store_positions(Vector v, std::int32_t first, std::int32_t* to, bool /*streams*/) {
    *to = first + static_cast<std::int32_t>(v);
  }

  static Vector add(Vector a, Vector b) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<Number>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
    } else {
      return a + b;
    }
  }

  static Vector mul(Vector a, Vector b) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<Number>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
    } else if constexpr (ComplexElement<T>) {
      // A factor of one changes nothing, where the formula would make NaN of an infinity.
      if (a == Number{1}) return b;
      return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
    } else {
      return a * b;
    }
  }

  static Vector mul_add(Vector a, Vector b, Vector c) { return add(mul(a, b), c); }

  static Number sum_of_lanes(Vector v) { return v; }

  static auto real(Number v) {
    if constexpr (ComplexElement<T>) {
      return v.real();
    } else {
      return v;
    }
  }

  // For floating-point elements only.
  static Vector sub(Vector a, Vector b) { return a - b; }
  static Vector div(Vector a, Vector b) { return a / b; }
  /// Of a number that is at most 0, or NaN.
  static Vector exp(Vector v) { return std::exp(v); }

  /// An integer wrapped to the range of `Element`.
  static Vector wrapped(Vector v) {
    if constexpr (std::is_integral_v<T>) return convert<Number>(convert<T>(v));
    return v;
  }

  /// Divides by a positive count. Integers round down.
  static Vector divide(Vector v, std::int64_t count) {
    if constexpr (std::is_integral_v<T>) {
      return v / count - (v % count < 0 ? 1 : 0);
    } else {
      return v / static_cast<decltype(std::real(v))>(count);
    }
  }

  /// Whether `v` displaces `best` as a maximum or minimum: NaN beats any number, and ties lose.
  template <bool kMax>
  static Mask beats(Vector v, Vector best) {
    return !(kMax ? v <= best : v >= best) && best == best;
  }

  template <bool kMax>
  static Vector extreme(Vector best, Vector v) {
    if (v != v) return v;  // rare, and what is left compiles without a branch
    return (kMax ? v > best : v < best) ? v : best;
  }

  /// Whether `v` is as good as `best`. A NaN always is.
  static Mask ties(Vector v, Vector best) { return (v == best) | (v != v); }
  template <class I>
  static Mask equals(const I* numbers, std::int64_t number) {
    return *numbers == number;
  }

  static Vector select(Mask mask, Vector yes, Vector no) { return mask ? yes : no; }
};

}  // namespace sprat::kernels
