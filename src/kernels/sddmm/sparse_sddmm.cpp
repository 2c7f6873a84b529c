// Method. Each index of the shorter row is sought in what is left of the longer one, by steps that
// double. So a pair costs about the shorter row's length. A row of `a` that goes on being searched,
// as along a mask's row, is put in a table by index, where the other row's are then looked up. Both
// ways add the same terms in the same order.
//
// Workspace: a table for each worker, if there are entries and pairs enough to pay for them.
#include "kernels/sddmm/sparse_sddmm.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/element.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/search.hpp"
#include "kernels/index/scan.hpp"
#include "kernels/simd/scalar_lanes.hpp"
#include "kernels/sort/group_by.hpp"

namespace sprat::kernels {
namespace {

// A step of a search is mispredicted, and so costs about as much as this many in the table.
constexpr std::int64_t kSearchCost = 16;

template <class T>
struct Row {
  Indices indices;
  const T* values;
  Range entries;
};

template <class T>
T dot_by_search(const Row<T>& x, const Row<T>& y) {
  const bool x_is_shorter = x.entries.size() <= y.entries.size();
  const Row<T> few = x_is_shorter ? x : y;
  const Row<T> many = x_is_shorter ? y : x;
  T sum{0};
  std::int64_t q = many.entries.begin;
  const std::int64_t end = many.entries.end;
  for (std::int64_t p = few.entries.begin; p < few.entries.end; ++p) {
    const auto is_no_later = [&](std::int64_t r) { return many.indices[r] <= few.indices[p]; };
    std::int64_t reach = 1;
    while (q + reach < end && is_no_later(q + reach)) reach *= 2;
    q = last_where(q, std::min(reach, end - q), is_no_later);
    if (many.indices[q] == few.indices[p])
      sum = ScalarLanes<T>::mul_add(x.values[x_is_shorter ? p : q], y.values[x_is_shorter ? q : p],
                                    sum);
  }
  return sum;
}

// `table` gives the entry of `x` at each of its indices. What it has elsewhere is outside that row.
template <class T>
T dot_by_table(const Row<T>& x, const Row<T>& y, const std::int64_t* table) {
  constexpr std::int64_t kBlock = 128;
  T sum{0};
  y.indices.visit([&](const auto* index) {
    for (std::int64_t first = y.entries.begin; first < y.entries.end; first += kBlock) {
      std::array<std::int64_t, kBlock> matches;  // listed first, as a branch would be mispredicted
      std::int64_t* next = matches.data();
      for (std::int64_t q = first; q < std::min(first + kBlock, y.entries.end); ++q) {
        const auto place = static_cast<std::uint64_t>(table[index[q]] - x.entries.begin);
        *next = q;
        next += place < static_cast<std::uint64_t>(x.entries.size()) ? 1 : 0;
      }
      for (const std::int64_t* q = matches.data(); q < next; ++q)
        sum = ScalarLanes<T>::mul_add(x.values[table[index[*q]]], y.values[*q], sum);
    }
  });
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
  const std::int64_t count = out.numel();
  const std::int64_t tasks = task_count(count, kLightGrain / 32);
  const std::int64_t workers = worker_count(tasks);
  const std::int64_t width =
      std::max(summarize(a.indices).least_size(), summarize(b.indices).least_size());
  const bool has_tables =
      table_pays(saturating_product(width, workers), count + a.indices.numel() + b.indices.numel());
  const Scratch<std::int64_t> tables{has_tables ? width * workers : 0};

  const auto run = [&, of_a = reader(a), of_b = reader(b), dots = out.mutable_data<T>()](
                       std::int64_t worker, std::int64_t task) {
    std::int64_t* table = has_tables ? tables.data() + worker * width : nullptr;
    if (has_tables && task == worker) std::fill_n(table, width, -1);
    const Range pairs = share_of(count, tasks, task);
    for (std::int64_t p = pairs.begin; p < pairs.end;) {
      const std::int64_t row = a_rows[p];
      const Row<T> x = of_a(row);
      std::int64_t unpaid = x.entries.size();  // of the work of putting it in the table
      bool is_tabled = false;
      for (; p < pairs.end && a_rows[p] == row; ++p) {
        const Row<T> y = of_b(b_rows[p]);
        const std::int64_t search = kSearchCost * std::min(x.entries.size(), y.entries.size());
        const bool uses_table = has_tables && search > y.entries.size() && (unpaid -= search) < 0;
        if (uses_table && !std::exchange(is_tabled, true)) {
          for (std::int64_t q = x.entries.begin; q < x.entries.end; ++q) table[x.indices[q]] = q;
        }
        dots[p] = uses_table ? dot_by_table(x, y, table) : dot_by_search(x, y);
      }
    }
  };
  if (count > 0) parallel_workers(workers, tasks, run);
}

}  // namespace

void sparse_sddmm(const SparseRows& a, Indices a_rows, const SparseRows& b, Indices b_rows,
                  const Array& out) {
  visit_dtype(out.dtype(), [&]<class T>(std::type_identity<T>) {
    dot_pairs<Wide<T>>(a, a_rows, b, b_rows, out);
  });
}

}  // namespace sprat::kernels
