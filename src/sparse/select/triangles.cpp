#include "kernels/index/positions.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/format/lines.hpp"
#include "sprat/selection.hpp"

namespace sprat {
namespace {

// The elements for which `keeps(column - row)`.
template <class Predicate>
SparseTensor on_diagonals(const Call& call, const SparseTensor& a, const Predicate& keeps) {
  const Geometry& geometry = geometry_of(a);
  expect_matrix(call, geometry);
  const SparseTensor plain = converted(canonical(a), geometry.unblocked());
  const Coordinates all = plain.pattern().coordinates();
  const kernels::Indices row = all[geometry.batch_dim()];
  const kernels::Indices column = all[geometry.batch_dim() + 1];
  const auto is_kept = [=](std::int64_t p) { return keeps(column[p] - row[p]); };
  return keep_entries(plain, kernels::positions_where(plain.nnz(), is_kept));
}

}  // namespace

SparseTensor tril(const SparseTensor& a, std::int64_t offset) {
  return on_diagonals(Call{"tril"}, a, [offset](std::int64_t k) { return k <= offset; });
}

SparseTensor triu(const SparseTensor& a, std::int64_t offset) {
  return on_diagonals(Call{"triu"}, a, [offset](std::int64_t k) { return k >= offset; });
}

}  // namespace sprat
