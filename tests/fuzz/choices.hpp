// What the fuzzers share: bytes read as choices, and the errors that bad input may give.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <iostream>
#include <span>
#include <sprat/sprat.hpp>
#include <stdexcept>

namespace sprat::fuzz {

/// Takes bytes from the front, and then zeros.
class Choices {
 public:
  explicit Choices(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  int below(int end) {
    if (bytes_.empty()) return 0;
    const int byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return byte % end;
  }
  bool flag() { return below(2) == 1; }

  template <class T>
  T one_of(std::initializer_list<T> options) {
    return options.begin()[below(static_cast<int>(options.size()))];
  }

 private:
  std::span<const std::uint8_t> bytes_;
};

/// Whether `call` went through. Any other exception than those of a refusal ends the run.
template <class Call>
bool accepted(const Call& call) {
  try {
    call();
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  } catch (const std::out_of_range&) {
    return false;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "It does not hold that " << what << '\n';
  std::abort();
}

inline void require_valid(const SparseTensor& a) {
  require(accepted([&] { a.validate(); }), "the result is valid");
}

/// Element by element, where NaN equals NaN.
inline bool same(const Array& a, const Array& b) {
  const Array x = a.copy(DType::complex128);
  const Array y = b.copy(DType::complex128);
  const auto* first = static_cast<const double*>(x.data());
  return a.shape() == b.shape() &&
         std::equal(first, first + 2 * x.numel(), static_cast<const double*>(y.data()),
                    [](double p, double q) { return p == q || (p != p && q != q); });
}

}  // namespace sprat::fuzz
