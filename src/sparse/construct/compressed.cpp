// The constructor of the four compressed layouts.
#include <algorithm>
#include <utility>

#include "core/call.hpp"
#include "core/element.hpp"
#include "dense/index.hpp"
#include "kernels/index/tabulate.hpp"
#include "sparse/format/invariants.hpp"
#include "sparse/format/pattern.hpp"
#include "sprat/construct.hpp"

namespace sprat {
namespace {

// What the shapes of the three arrays say.
struct GivenForm {
  Dims batch;  // empty in the flat form, whatever the tensor's batch
  std::int64_t lines;
  std::int64_t nnz;
  Blocksize block;
  Dims entry;  // (*block, *dense)
  Dims dense;
};

GivenForm read_form(const Call& call, Layout layout, const Array& indptr, const Array& indices,
                    const Array& values) {
  if (indptr.ndim() == 0 || indptr.shape().back() == 0) {
    call.fail("indptr must have at least one entry, but has shape ", indptr.shape());
  }
  const Dims batch = indptr.shape().first(indptr.ndim() - 1);
  if (indices.ndim() != indptr.ndim() || indices.shape().first(batch.size()) != batch) {
    call.fail("indptr has shape ", indptr.shape(), " and indices has shape ", indices.shape(),
              ", but they may differ only in their last size");
  }
  const int block_ndim = is_blocked(layout) ? 2 : 0;
  if (values.ndim() < indices.ndim() + block_ndim ||
      values.shape().first(indices.ndim()) != indices.shape()) {
    call.fail("values has shape ", values.shape(), ", but must start with the shape of indices, ",
              indices.shape(), block_ndim == 0 ? "" : ", and then that of a block");
  }
  const Dims entry = values.shape().after(indices.ndim());
  const Blocksize block = block_ndim == 0 ? Blocksize{1, 1} : Blocksize{entry[0], entry[1]};
  if (block[0] == 0 || block[1] == 0) call.fail("blocks of shape ", entry.first(2), " are empty");
  return {batch, indptr.shape().back() - 1, indices.shape().back(), block,
          entry, entry.after(block_ndim)};
}

Geometry smallest_geometry(const Call& call, Layout layout, const GivenForm& form,
                           const Array& indices) {
  const kernels::IndexSummary summary = kernels::summarize(indices);
  Blocksize blocks{form.lines, summary.least_size()};
  if (compresses_columns(layout)) std::swap(blocks[0], blocks[1]);
  const Dims matrix{saturating_product(blocks[0], form.block[0]),
                    saturating_product(blocks[1], form.block[1])};
  if (std::max(matrix[0], matrix[1]) == kTooLarge)
    call.fail("index ", summary.greatest, " is too large");
  return {layout, form.batch + matrix, form.block};
}

Geometry given_geometry(const Call& call, Layout layout, const GivenForm& form, const Dims& shape) {
  call.expect_shape(shape);
  const int batch_dim = shape.size() - 2 - form.dense.size();
  const bool flat = form.batch.empty();
  if (batch_dim < 0 || shape.after(batch_dim + 2) != form.dense ||
      (!flat && shape.first(batch_dim) != form.batch)) {
    call.fail("shape ", shape, " is not (*batch, rows, cols, *dense) for arrays with batch shape ",
              form.batch, " and dense shape ", form.dense);
  }
  Geometry geometry =
      Geometry::checked(call, layout, shape.first(batch_dim + 2),
                        is_blocked(layout) ? std::optional{form.block} : std::nullopt);
  const std::int64_t lines = flat ? geometry.total_lines() : geometry.lines();
  if (lines != form.lines) {
    call.fail("indptr has ", form.lines + 1, " entries, but shape ", shape, " needs ",
              saturating_sum(lines, 1));
  }
  return geometry;
}

// From (*batch, lines + 1), in which each member counts from 0, to one array of offsets.
Array stack_offsets(const Array& indptr, const GivenForm& form) {
  return kernels::tabulate(
      volume(form.batch) * form.lines + 1, indptr.dtype(),
      [from = kernels::Indices{indptr}, lines = form.lines, nnz = form.nnz](std::int64_t i) {
        const std::int64_t member = i == 0 ? 0 : (i - 1) / lines;
        return i == 0 ? 0 : member * nnz + from[i + member];
      });
}

// Blocks move whole, so this sorts them as the entries of a smaller matrix without blocks.
SparseTensor canonicalized(const SparseTensor& raw) {
  const Pattern& pattern = raw.pattern();
  if (is_canonical(pattern)) return raw.copy();

  const Geometry& geometry = pattern.geometry();
  const Geometry grid{Layout::csr, {geometry.total_lines(), geometry.extent()}};
  const Arrangement sorted =
      arrange(Pattern{grid, pattern.indptr(), pattern.indices()}.coordinates(), pattern.nnz(), grid,
              raw.index_dtype());
  return make_tensor(geometry, sorted.indptr, sorted.indices, sorted.values_from(raw.values()));
}

}  // namespace

SparseTensor compressed(Layout layout, const Array& indptr, const Array& indices,
                        const Array& values, const CompressedOptions& options) {
  if (layout == Layout::coo) Call{"compressed"}.fail("coo is not a compressed layout");
  const Call call{name_of(layout)};
  const GivenForm form = read_form(call, layout, indptr, indices, values);
  const DType index_dtype =
      std::max({index_dtype_of(call, "indptr", indptr), index_dtype_of(call, "indices", indices),
                index_dtype_for(indices.numel())});

  // The checks read the copies, so that what passed is what is kept.
  const auto own = [&](const Array& index) {
    return options.borrow ? index.astype(index_dtype).contiguous() : index.copy(index_dtype);
  };
  const Array offsets = own(indptr);
  const Array flat_indices = own(indices).reshape({indices.numel()});
  Geometry geometry = options.shape ? given_geometry(call, layout, form, *options.shape)
                                    : smallest_geometry(call, layout, form, flat_indices);
  if (options.check) check_indptr(call, offsets, form.nnz);

  SparseTensor tensor =
      make_tensor(std::move(geometry), form.batch.empty() ? offsets : stack_offsets(offsets, form),
                  flat_indices,
                  values.astype(options.dtype.value_or(values.dtype()))
                      .reshape(Dims{indices.numel()} + form.entry));
  if (options.check) (options.canonicalize ? check_range : check_indices)(call, tensor.pattern());
  return options.canonicalize ? canonicalized(tensor) : tensor;
}

}  // namespace sprat
