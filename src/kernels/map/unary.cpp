// Method. Each operation is compiled for four working types at most: int64, float, double and
// complex<double>. Other dtypes are cast to one of those and back, a block at a time, in the L1
// cache. Simple formulas are vectorised by the compiler, and the others by `approximate`.
#include "kernels/map/unary.hpp"

#include "kernels/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/map/unary.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "kernels/map/approximations-inl.hpp"
#include "kernels/map/cast_run.hpp"
#include "kernels/map/formulas.hpp"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

template <class Formula, class T>
void map_elements(const void* source, void* target, std::int64_t count) {
  constexpr decltype(Formula::of) kOf;
  const auto* from = static_cast<const T*>(source);
  auto* to = static_cast<decltype(kOf(T{}))*>(target);
  if constexpr (std::is_floating_point_v<T>) {
    if constexpr (approximation_limit<T>(Formula::kOperation) > 0) {
      constexpr std::int64_t kLanes = Lanes<T>::kLanes;
      std::int64_t i = 0;
      for (; i + kLanes <= count; i += kLanes)
        approximate<Formula::kOperation>(from + i, to + i, kOf);
      if (i == count) return;
      // The tail takes the same code, so no result depends on where a run ends.
      std::array<T, kLanes> tail{};
      std::copy(from + i, from + count, tail.data());
      map_elements<Formula, T>(tail.data(), tail.data(), kLanes);
      std::copy_n(tail.data(), count - i, to + i);
      return;
    }
  }
  for (std::int64_t i = 0; i < count; ++i) to[i] = kOf(from[i]);
}

template <class T>
MapRun real_run(Unary operation) {
  return visit_formula(
      operation, []<class Formula>(const Formula&) -> MapRun { return map_elements<Formula, T>; });
}

}  // namespace
}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {
namespace {

constexpr std::int64_t kBlock = 1024;

struct Plan {
  DType takes;  // the working type
  DType gives;
  DType result;
  MapRun run;
};

constexpr DType real_part_of(DType dtype) {
  if (dtype == DType::complex32) return DType::float16;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

// For values that are in the end to be `dtype`, if the formula keeps their kind.
template <class T, class Formula>
Plan plan_on(const Formula& formula, DType dtype) {
  constexpr DType kGives = dtype_of<decltype(formula.of(T{}))>;
  Plan plan{dtype_of<T>, kGives, dtype, nullptr};
  if (kGives != plan.takes) plan.result = kGives == DType::boolean ? kGives : real_part_of(dtype);
  if constexpr (std::is_floating_point_v<T>) {
    plan.run = SPRAT_DISPATCH(real_run<T>)(Formula::kOperation);
  } else {
    plan.run = HWY_STATIC_DISPATCH(map_elements)<Formula, T>;
  }
  return plan;
}

std::optional<Plan> plan_for(Unary operation, DType dtype) {
  if (operation == Unary::neg && dtype == DType::boolean) return std::nullopt;
  return visit_formula(
      operation, [&]<class Formula>(const Formula& formula) -> std::optional<Plan> {
        if (kind_of(dtype) == Kind::complex) {
          if constexpr ((Formula::kTakes & kComplex) != 0)
            return plan_on<std::complex<double>>(formula, dtype);
          return std::nullopt;
        }
        if (kind_of(dtype) < Kind::floating) {
          if constexpr ((Formula::kTakes & kIntegers) != 0)
            return plan_on<std::int64_t>(formula, dtype);
          dtype = promote(dtype, DType::float16);
        }
        // A quotient of float approximations would not be within 4 ULP.
        const bool needs_double = dtype == DType::float64 || operation == Unary::tan;
        return needs_double ? plan_on<double>(formula, dtype) : plan_on<float>(formula, dtype);
      });
}

void run_plan(const Plan& plan, const Array& from, const Array& to) {
  const CastRun widen = from.dtype() == plan.takes ? nullptr : cast_run(from.dtype(), plan.takes);
  const CastRun narrow = to.dtype() == plan.gives ? nullptr : cast_run(plan.gives, to.dtype());
  const auto* source = static_cast<const std::byte*>(from.data());
  auto* target = static_cast<std::byte*>(to.mutable_data());
  const std::int64_t from_bytes = size_of(from.dtype());
  const std::int64_t to_bytes = size_of(to.dtype());

  parallel_ranges(from.numel(), kLightGrain, [&](Range range) {
    alignas(kCacheLine) std::array<std::byte, kBlock * sizeof(std::complex<double>)> taken;
    alignas(kCacheLine) decltype(taken) given;
    for (std::int64_t i = range.begin; i < range.end; i += kBlock) {
      const std::int64_t count = std::min(kBlock, range.end - i);
      if (widen != nullptr) widen(source + i * from_bytes, 1, taken.data(), 1, count);
      plan.run(widen != nullptr ? taken.data() : source + i * from_bytes,
               narrow != nullptr ? given.data() : target + i * to_bytes, count);
      if (narrow != nullptr) narrow(given.data(), 1, target + i * to_bytes, 1, count);
    }
  });
}

}  // namespace

std::optional<DType> unary_dtype(Unary operation, DType dtype) {
  const std::optional<Plan> plan = plan_for(operation, dtype);
  return plan ? std::optional{plan->result} : std::nullopt;
}

MapRun map_run(Unary operation, DType dtype) {
  const std::optional<Plan> plan = plan_for(operation, dtype);
  return plan && plan->takes == dtype && plan->gives == dtype ? plan->run : nullptr;
}

void map_unary(Unary operation, const Array& from, const Array& to) {
  if (const std::optional<Plan> plan = plan_for(operation, from.dtype())) run_plan(*plan, from, to);
}

}  // namespace sprat::kernels
#endif
