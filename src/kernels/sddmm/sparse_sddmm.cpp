// Method. Each index of the shorter row is sought in what is left of the longer one, by steps that
// double. So a pair costs about the shorter row's length, and needs no workspace.
#include "kernels/sddmm/sparse_sddmm.hpp"

#include <algorithm>
#include <utility>

#include "core/element.hpp"
#include "core/parallel.hpp"
#include "core/search.hpp"
#include "kernels/simd/scalar_lanes.hpp"

namespace sprat::kernels {
namespace {

template <class T>
struct Row {
  Indices indices;
  const T* values;
  Range entries;
};

template <class T>
T dot(Row<T> few, Row<T> many) {
  if (few.entries.size() > many.entries.size()) std::swap(few, many);
  T sum{0};
  std::int64_t q = many.entries.begin;
  const std::int64_t end = many.entries.end;
  for (std::int64_t p = few.entries.begin; p < few.entries.end; ++p) {
    const auto is_no_later = [&](std::int64_t r) { return many.indices[r] <= few.indices[p]; };
    std::int64_t reach = 1;
    while (q + reach < end && is_no_later(q + reach)) reach *= 2;
    q = last_where(q, std::min(reach, end - q), is_no_later);
    if (many.indices[q] == few.indices[p])
      sum = ScalarLanes<T>::mul_add(few.values[p], many.values[q], sum);
  }
  return sum;
}

template <class T>
void dot_pairs(const SparseRows& a, Indices a_rows, const SparseRows& b, Indices b_rows,
               const Array& out) {
  const auto reader = [](const SparseRows& rows) {
    return [offsets = Indices{rows.offsets}, indices = Indices{rows.indices},
            values = rows.values.data<T>()](std::int64_t r) {
      return Row<T>{indices, values, {offsets[r], offsets[r + 1]}};
    };
  };
  parallel_ranges(
      out.numel(), kLightGrain / 32,
      [=, of_a = reader(a), of_b = reader(b), dots = out.mutable_data<T>()](Range pairs) {
        for (std::int64_t p = pairs.begin; p < pairs.end; ++p)
          dots[p] = dot(of_a(a_rows[p]), of_b(b_rows[p]));
      });
}

}  // namespace

void sparse_sddmm(const SparseRows& a, Indices a_rows, const SparseRows& b, Indices b_rows,
                  const Array& out) {
  visit_dtype(out.dtype(), [&]<class T>(std::type_identity<T>) {
    dot_pairs<Wide<T>>(a, a_rows, b, b_rows, out);
  });
}

}  // namespace sprat::kernels
