#include "sparse/format/invariants.hpp"

#include <algorithm>
#include <atomic>
#include <string>

#include "core/parallel.hpp"
#include "dense/index.hpp"

namespace sprat {
namespace {

using kernels::Indices;

std::string line_noun(const Geometry& geometry, int axis) {
  return concat(is_blocked(geometry.layout) ? "block " : "", axis == 0 ? "row" : "column");
}

// "indices[4] = 3, in row 1 of batch (0,),"
std::string describe_entry(const Pattern& pattern, std::int64_t p) {
  const Geometry& geometry = pattern.geometry();
  const std::int64_t line = Indices{pattern.indptr()}.visit([&](const auto* offset) {
    return std::upper_bound(offset, offset + pattern.indptr().numel(), p) - offset - 1;
  });
  const Dims member = unravel(line / geometry.lines(), geometry.batch());
  return concat("indices[", p, "] = ", Indices{pattern.indices()}[p], ", in ",
                line_noun(geometry, geometry.axis()), " ", line % geometry.lines(),
                member.empty() ? "" : concat(" of batch ", member), ",");
}

void check_summarized_range(const Call& call, const Pattern& pattern,
                            const kernels::IndexSummary& summary) {
  const Geometry& geometry = pattern.geometry();
  if (summary.within(geometry.extent())) return;
  const std::int64_t p = first_outside(pattern.indices(), geometry.extent()).value_or(0);
  call.fail(describe_entry(pattern, p), " is out of range for ", geometry.extent(), " ",
            line_noun(geometry, 1 - geometry.axis()), "s");
}

[[noreturn]] void report_disorder(const Call& call, const Pattern& pattern) {
  const Indices offsets = pattern.indptr();
  const Indices indices = pattern.indices();
  const auto first_fault = [&](std::int64_t line) {
    std::int64_t p = offsets[line] + 1;
    while (p < offsets[line + 1] && indices[p] > indices[p - 1]) ++p;
    return p;
  };
  const std::int64_t p = first_fault(parallel_find(offsets.size() - 1, [&](std::int64_t line) {
                                       return first_fault(line) < offsets[line + 1];
                                     }).value_or(0));
  call.fail(describe_entry(pattern, p), indices[p] == indices[p - 1] ? " repeats" : " is less than",
            " the index before it; canonicalize=True sorts indices and adds up duplicates");
}

}  // namespace

void check_indptr(const Call& call, const Array& indptr, std::int64_t nnz) {
  const Indices offsets = indptr;
  const std::int64_t length = indptr.shape().back();
  expect_rising(call, "indptr", indptr);
  for (std::int64_t first = 0; first < offsets.size(); first += length) {
    const std::int64_t last = first + length - 1;
    if (offsets[first] != 0)
      call.fail(describe("indptr", indptr, first), ", but it must start at 0");
    if (offsets[last] != nnz)
      call.fail(describe("indptr", indptr, last), ", but it must end at nnz = ", nnz);
  }
}

void check_range(const Call& call, const Pattern& pattern) {
  const Geometry& geometry = pattern.geometry();
  if (geometry.compressed()) {
    check_summarized_range(call, pattern, kernels::summarize(pattern.indices()));
    return;
  }
  for (int d = 0; d < geometry.shape.size(); ++d) {
    const Array along = pattern.indices().select(0, d);
    if (const auto p = first_outside(along, geometry.shape[d])) {
      call.fail("indices[", d, ", ", *p, "] = ", Indices{along}[*p],
                " is out of range for dimension ", d, " of size ", geometry.shape[d]);
    }
  }
}

// The indices are canonical if every step that does not rise is onto the start of a line.
bool rises_within_lines(const Pattern& pattern, const kernels::IndexSummary& summary) {
  const Indices offsets = pattern.indptr();
  std::atomic<std::int64_t> at_starts = 0;
  Indices{pattern.indices()}.visit([&]<class I>(const I* index) {
    const I* offset = pattern.indptr().data<I>();
    parallel_ranges(offsets.size() - 1, kLightGrain, [&](Range lines) {
      std::int64_t count = 0;
      for (std::int64_t line = lines.begin; line < lines.end; ++line) {
        const I p = offset[line];
        if (p > 0 && p < offset[line + 1]) count += index[p] <= index[p - 1] ? 1 : 0;
      }
      at_starts += count;
    });
  });
  return at_starts == summary.falls + summary.repeats;
}

bool is_canonical(const Pattern& pattern) {
  return rises_within_lines(pattern, kernels::summarize(pattern.indices()));
}

void check_indices(const Call& call, const Pattern& pattern) {
  if (!pattern.geometry().compressed()) {
    check_range(call, pattern);
    return;
  }
  const kernels::IndexSummary summary = kernels::summarize(pattern.indices());
  check_summarized_range(call, pattern, summary);
  if (!rises_within_lines(pattern, summary)) report_disorder(call, pattern);
}

}  // namespace sprat
