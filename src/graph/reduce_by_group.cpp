#include "graph/reduce_by_group.hpp"

#include "core/thresholds.hpp"
#include "kernels/index/scatter_elements.hpp"
#include "kernels/spmm/spmm.hpp"

namespace sprat {
namespace {

void scatter_in_order(const ReduceByGroup& job, const Array& out) {
  const bool has_identity = job.reduce == Reduce::sum || job.reduce == Reduce::prod;
  const Array if_empty = Array::full({}, job.reduce == Reduce::prod, out.dtype());
  kernels::scatter_elements(
      {.reduce = job.reduce,
       .include_initial = job.initial ? job.include_initial : has_identity,
       .dim = job.dim,
       .index = kernels::StridedIndex::along(job.groups.index(), job.src.shape(), job.dim),
       .src = job.src,
       .initial = job.initial.value_or(if_empty.expand(out.shape())),
       .out = out});
}

void reduce_rows(const ReduceByGroup& job, const Array& out) {
  const kernels::Grouped& grouped = job.groups.grouped();
  const Folded x{job.src, job.dim};
  std::optional<Folded> initial;
  if (job.initial) initial.emplace(*job.initial, job.dim);
  kernels::spmm({.dtype = out.dtype(),
                 .reduce = job.reduce,
                 .slabs = x.slabs(),
                 .groups = job.groups.size(),
                 .width = x.width(),
                 .offsets = grouped.offsets,
                 .sources = grouped.order,
                 .ids = grouped.order,
                 .x = x.rows(),
                 .x_rows = x.size(),
                 .epilogue = {.initial = initial ? initial->rows() : kernels::ConstRows{},
                              .include_initial = job.include_initial},
                 .out = Folded{out, job.dim}.mutable_rows(),
                 .arg = job.arg,
                 .arg_if_empty = x.size()});
}

}  // namespace

void reduce_by_group(const ReduceByGroup& job, const Array& out) {
  if (out.numel() == 0) return;
  // A `Groups` that is already sorted takes the same path as its index, so both give the same bits.
  const bool narrow = !reaches(volume(job.src.shape().after(job.dim + 1)), "grouped_width");
  if (narrow && !job.groups.sorted() && !job.arg) {
    scatter_in_order(job, out);
  } else {
    reduce_rows(job, out);
  }
}

Array reduce_by_group(const ReduceByGroup& job) {
  Array out = Array::empty(job.src.shape().with(job.dim, job.groups.size()), job.src.dtype());
  reduce_by_group(job, out);
  return out;
}

}  // namespace sprat
