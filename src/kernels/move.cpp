#include "kernels/move.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "kernels/strided_loop.hpp"

namespace sprat::kernels {
namespace {

using CastRun = void (*)(const void* from, std::int64_t from_step, void* to, std::int64_t to_step,
                         std::int64_t count);

template <class From, class To>
void cast_run(const void* source, std::int64_t from_step, void* target, std::int64_t to_step,
              std::int64_t count) {
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  if (from_step == 1 && to_step == 1) {
    std::transform(from, from + count, to, convert<To, From>);
  } else if (from_step == 0 && to_step == 1) {
    std::fill_n(to, count, convert<To>(*from));
  } else {
    for (std::int64_t i = 0; i < count; ++i) to[i * to_step] = convert<To>(from[i * from_step]);
  }
}

CastRun choose_cast(DType from, DType to) {
  return visit_dtype(from, [to]<class From>(std::type_identity<From>) {
    return visit_dtype(
        to, []<class To>(std::type_identity<To>) -> CastRun { return cast_run<From, To>; });
  });
}

// Calls `body(copy)`, where `copy(to, from)` moves one row: with a single instruction if it can.
template <std::size_t kBytes = 1, class Body>
void with_row_copier(std::int64_t row_bytes, const Body& body) {
  if constexpr (kBytes > 16) {
    body([row_bytes](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, static_cast<std::size_t>(row_bytes));
    });
  } else if (row_bytes == kBytes) {
    body([](std::byte* to, const std::byte* from) { std::memcpy(to, from, kBytes); });
  } else {
    with_row_copier<2 * kBytes>(row_bytes, body);
  }
}

// Calls `move(copy, i, rows[i])` for every `i`.
template <class Move>
void move_rows(Indices rows, std::int64_t row_bytes, const Move& move) {
  if (row_bytes == 0) return;
  const std::int64_t grain = kLightGrain / ceil_div(row_bytes, kCacheLine);
  with_row_copier(row_bytes, [&](auto copy) {
    rows.visit([&](const auto* row) {
      parallel_ranges(rows.size(), grain, [=](Range range) {
        for (std::int64_t i = range.begin; i < range.end; ++i) move(copy, i, row[i]);
      });
    });
  });
}

}  // namespace

void copy_elements(const Array& from, const Array& to) {
  assert(from.shape() == to.shape());
  if (to.numel() == 0) return;
  const StridedLoop<2> loop{to.shape(), {from.strides(), to.strides()}};
  const CastRun cast = choose_cast(from.dtype(), to.dtype());
  const auto* source = static_cast<const std::byte*>(from.data());
  auto* target = static_cast<std::byte*>(to.mutable_data());
  const std::int64_t from_bytes = size_of(from.dtype());
  const std::int64_t to_bytes = size_of(to.dtype());

  parallel_ranges(loop.size(), 4 * kLightGrain, [&](Range range) {
    loop.for_each_run(range, [&](const auto& offsets, std::int64_t count) {
      cast(source + offsets[0] * from_bytes, loop.step(0), target + offsets[1] * to_bytes,
           loop.step(1), count);
    });
  });
}

void take_rows(ConstRows from, Indices rows, Rows to, std::int64_t row_bytes) {
  move_rows(rows, row_bytes,
            [=](auto copy, std::int64_t i, std::int64_t row) { copy(to.row(i), from.row(row)); });
}

void put_rows(ConstRows from, Indices rows, Rows to, std::int64_t row_bytes) {
  move_rows(rows, row_bytes,
            [=](auto copy, std::int64_t i, std::int64_t row) { copy(to.row(row), from.row(i)); });
}

}  // namespace sprat::kernels
