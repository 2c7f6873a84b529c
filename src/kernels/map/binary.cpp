// Method. A block of each operand is gathered and widened in the L1 cache, so that the arithmetic
// is one flat loop for each operation and wide type, whatever the dtype and the indirections.
#include "kernels/map/binary.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <functional>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "kernels/map/cast_run.hpp"
#include "kernels/simd/scalar_lanes.hpp"

namespace sprat::kernels {
namespace {

constexpr std::int64_t kBlock = 512;
constexpr std::size_t kWidest = sizeof(std::complex<double>);

struct alignas(kCacheLine) Block : std::array<std::byte, kBlock * kWidest> {};

struct Source {
  const void* values;
  std::optional<Indices> rows = {};
};

// One task's reader of an operand.
class Stage {
 public:
  Stage(const Source& source, DType dtype, std::int64_t width)
      : values_(static_cast<const std::byte*>(source.values)),
        rows_(source.rows),
        width_(width),
        bytes_(size_of(dtype)) {
    const DType wide = wide_dtype(dtype);
    if (wide != dtype) widen_ = cast_run(dtype, wide);
  }

  // What meets those elements of `out`, in the wide type.
  const void* read(Range elements) {
    const std::byte* plain = rows_ ? gathered(*rows_, elements) : values_ + elements.begin * bytes_;
    if (widen_ == nullptr) return plain;
    widen_(plain, 1, widened_.data(), 1, elements.size());
    return widened_.data();
  }

 private:
  const std::byte* gathered(Indices rows, Range elements) {
    std::byte* to = gathered_.data();
    if (width_ == 1) {
      gather_scalars(rows.from(elements.begin), elements.size(), to);
      return to;
    }
    std::int64_t column = elements.begin % width_;
    for (std::int64_t p = elements.begin / width_, left = elements.size(); left > 0; ++p) {
      const std::int64_t count = std::min(width_ - column, left);
      to = rows[p] < 0
               ? std::fill_n(to, count * bytes_, std::byte{})
               : std::copy_n(values_ + (rows[p] * width_ + column) * bytes_, count * bytes_, to);
      left -= count;
      column = 0;
    }
    return gathered_.data();
  }

  // Which rows are absent is as good as random, so that must not be a branch.
  template <std::int64_t kBytes = 1>
  void gather_scalars(Indices rows, std::int64_t count, std::byte* to) const {
    if constexpr (kBytes < std::int64_t{kWidest}) {
      if (bytes_ > kBytes) return gather_scalars<2 * kBytes>(rows, count, to);
    }
    static constexpr std::array<std::byte, kBytes> kZero{};
    const std::array<const std::byte*, 2> bases{values_, kZero.data()};
    rows.visit([=](const auto* row) {
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t absent = std::int64_t{row[i]} >> 63;
        std::memcpy(to + i * kBytes, bases.data()[-absent] + (row[i] & ~absent) * kBytes, kBytes);
      }
    });
  }

  const std::byte* values_;
  std::optional<Indices> rows_;
  std::int64_t width_;
  std::int64_t bytes_;
  CastRun widen_ = nullptr;
  Block gathered_;
  Block widened_;
};

// By squaring, which is exact for integers and for whole complex numbers.
template <class Number>
Number whole_power(Number x, std::int64_t exponent) {
  using L = ScalarLanes<Number>;
  Number product{1};
  for (; exponent > 0; exponent /= 2, x = L::mul(x, x)) {
    if (exponent % 2 == 1) product = L::mul(product, x);
  }
  return product;
}

template <class Number>
Number power(Number x, Number y) {
  if constexpr (std::is_integral_v<Number>) {
    return whole_power(x, y);
  } else if constexpr (ComplexElement<Number>) {
    const bool small_and_whole = y == std::trunc(y.real()) && y.real() <= 64;
    if (small_and_whole) return whole_power(x, static_cast<std::int64_t>(y.real()));
    return x == Number{0} ? x : std::pow(x, y);
  } else {
    return std::pow(x, y);
  }
}

// `each(function)` applies a function to each pair of real numbers.
template <class Each>
void combine_by_order(Binary op, const Each& each) {
  switch (op) {
    case Binary::maximum: each([](auto a, auto b) { return ((b > a) | (b != b)) ? b : a; }); break;
    case Binary::minimum: each([](auto a, auto b) { return ((b < a) | (b != b)) ? b : a; }); break;
    case Binary::less: each(std::less{}); break;
    case Binary::less_equal: each(std::less_equal{}); break;
    case Binary::greater: each(std::greater{}); break;
    default: each(std::greater_equal{});
  }
}

template <class Number>
void combine(const MapBinary& job, const Number* x, const Number* y, Number* out,
             std::int64_t count) {
  using L = ScalarLanes<Number>;
  const auto each = [=](const auto& op) { std::transform(x, x + count, y, out, op); };
  const auto alpha = scalar_as<Number>(job.alpha);
  const auto beta = scalar_as<Number>(job.beta);
  switch (job.op) {
    case Binary::add:
      each([=](Number a, Number b) { return L::add(L::mul(beta, a), L::mul(alpha, b)); });
      break;
    case Binary::mul: each([](Number a, Number b) { return L::mul(b, a); }); break;
    case Binary::pow: each(power<Number>); break;
    case Binary::gate:
      each([=](Number a, Number b) { return L::real(b) <= L::real(alpha) ? Number{0} : a; });
      break;
    case Binary::div:
      if constexpr (!std::is_integral_v<Number>) each([](Number a, Number b) { return a / b; });
      break;
    case Binary::equal: each(std::equal_to{}); break;
    case Binary::not_equal: each(std::not_equal_to{}); break;
    default:
      if constexpr (!ComplexElement<Number>) combine_by_order(job.op, each);
  }
}

// Some elements of `out`, counted from its row `first`, as the operands' rows are.
struct Part {
  std::int64_t first;
  Range elements;
  Source x;
  Source y;  // unless it is a scalar
};

std::int64_t width_of(const Array& out) { return out.ndim() == 0 ? 1 : out.numel() / out.size(0); }

template <class Number>
void map_part_as(const MapBinary& job, const Part& part) {
  const Range range = part.elements;
  const std::int64_t width = width_of(job.out);
  const DType dtype = job.out.dtype();
  const CastRun narrow = dtype == dtype_of<Number> ? nullptr : cast_run(dtype_of<Number>, dtype);
  Stage x{part.x, dtype, width};
  std::optional<Stage> y;
  Block constant;
  Block results;
  if (std::holds_alternative<Operand>(job.y)) {
    y.emplace(part.y, dtype, width);
  } else {
    std::fill_n(reinterpret_cast<Number*>(constant.data()), std::min(kBlock, range.size()),
                scalar_as<Number>(std::get<Scalar>(job.y)));
  }
  for (std::int64_t i = range.begin; i < range.end; i += kBlock) {
    const Range block{i, std::min(i + kBlock, range.end)};
    void* out =
        static_cast<std::byte*>(job.out.mutable_data()) + (part.first * width + i) * size_of(dtype);
    combine(job, static_cast<const Number*>(x.read(block)),
            static_cast<const Number*>(y ? y->read(block) : constant.data()),
            static_cast<Number*>(narrow == nullptr ? out : results.data()), block.size());
    if (narrow != nullptr) narrow(results.data(), 1, out, 1, block.size());
  }
}

void map_part(const MapBinary& job, const Part& part) {
  visit_dtype(job.out.dtype(),
              []<class T>(std::type_identity<T>) { return &map_part_as<Wide<T>>; })(job, part);
}

}  // namespace

void map_binary(const MapBinary& job) {
  const auto source = [](const Operand* of) {
    return of != nullptr ? Source{of->values.data(), of->rows} : Source{nullptr};
  };
  parallel_ranges(job.out.numel(), kLightGrain, [&](Range range) {
    map_part(job, {0, range, source(&job.x), source(std::get_if<Operand>(&job.y))});
  });
}

void map_binary_rows(const MapBinary& job, Range rows, const void* x, const void* y) {
  if (job.out.numel() > 0)
    map_part(job, {rows.begin, {0, rows.size() * width_of(job.out)}, {x}, {y}});
}

}  // namespace sprat::kernels
