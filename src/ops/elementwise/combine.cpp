#include "ops/elementwise/combine.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <variant>
#include <vector>

#include "core/element.hpp"
#include "core/thresholds.hpp"
#include "dense/output.hpp"
#include "dense/rows.hpp"
#include "kernels/index/move_elements.hpp"
#include "kernels/merge/merge.hpp"
#include "ops/elementwise/scalars.hpp"
#include "sparse/format/entries.hpp"
#include "sparse/select/dimensions.hpp"
#include "sparse/select/lookup.hpp"

namespace sprat {
namespace {

using kernels::Binary;
using kernels::Keep;
using kernels::Operand;

Array mapped(const Combination& how, const Operand& x, const std::variant<Operand, Scalar>& y) {
  const Dims& shape = x.values.shape();
  Array out = Array::empty(x.rows ? shape.with(0, x.rows->size()) : shape, x.values.dtype());
  kernels::map_binary({how.op, x, y, how.second_factor, how.first_factor, out});
  return out;
}

Array paired_values(const Combination& how, const Array& x, const Array& x_rows, const Array& y,
                    const Array& y_rows) {
  return mapped(how, {x.contiguous(), x_rows}, Operand{y.contiguous(), y_rows});
}

kernels::Merge merge_lines(Keep keep, const kernels::SortedLines& a, const kernels::SortedLines& b,
                           std::int64_t width) {
  const DType dtype = std::max({a.indices.dtype(), b.indices.dtype(),
                                index_dtype_for(a.indices.numel() + b.indices.numel())});
  return {keep,
          {a.offsets.astype(dtype), a.indices.astype(dtype)},
          {b.offsets.astype(dtype), b.indices.astype(dtype)},
          width};
}

// Two coalesced COO tensors, each as one line of numbers that rise with the entries' positions.
std::pair<kernels::SortedLines, kernels::SortedLines> as_lines(const Pattern& a, const Pattern& b) {
  const auto line = [](const Array& keys) {
    return kernels::SortedLines{Array::of<std::int64_t>({0, keys.numel()}), keys};
  };
  const Geometry& geometry = a.geometry();
  if (volume(geometry.shape) < kTooLarge) {
    return {line(linearize(a.coordinates(), a.nnz(), geometry.shape)),
            line(linearize(b.coordinates(), b.nnz(), geometry.shape))};
  }
  const Array both = concatenate(std::array{a.indices(), b.indices()}, 1, DType::int64);
  const Array ranks =
      arrange(Coordinates::rows_of(both), both.size(1), geometry, DType::int64).entry_of_elements();
  return {line(ranks.narrow(0, 0, a.nnz())), line(ranks.narrow(0, a.nnz(), b.nnz()))};
}

// As in `a + identity`: if one pattern is small and lies within the other, the sum keeps that.
std::optional<SparseTensor> sum_within(Combination how, const SparseTensor& a,
                                       const SparseTensor& b) {
  if (a.nnz() < b.nnz()) {
    std::swap(how.first_factor, how.second_factor);
    return sum_within(how, b, a);
  }
  const bool may_be = geometry_of(a).compressed() && a.index_dtype() == b.index_dtype() &&
                      reaches(a.nnz() / std::max<std::int64_t>(b.nnz(), 1), "lopsided");
  const auto places = may_be
                          ? kernels::find_all({b.indptr(), b.indices()}, {a.indptr(), a.indices()})
                          : std::nullopt;
  if (!places) return std::nullopt;
  const Array values = combine(how, a.values(), Scalar{0});
  put(values, *places, combine(how, take(a.values(), *places), b.values()));
  return a.with_values(values);
}

// For canonical tensors of one geometry and dtype.
SparseTensor merged(const Combination& how, const SparseTensor& a, const SparseTensor& b) {
  if (const auto sum = how.op == Binary::add ? sum_within(how, a, b) : std::nullopt) return *sum;
  const Keep keep = how.op == Binary::mul ? Keep::both : Keep::either;
  const Geometry& geometry = geometry_of(a);
  const auto [first, second] = geometry.compressed()
                                   ? std::pair{kernels::SortedLines{a.indptr(), a.indices()},
                                               kernels::SortedLines{b.indptr(), b.indices()}}
                                   : as_lines(a.pattern(), b.pattern());
  const Dims& value_shape = a.values().shape();
  const kernels::Merge merge = merge_lines(keep, first, second, volume(value_shape.after(1)));

  const bool compressed = geometry.compressed();
  const DType dtype = std::max(
      {a.index_dtype(), b.index_dtype(), index_dtype_for(compressed ? merge.entries() : 0)});
  const Array indices =
      Array::empty(a.indices().shape().with(compressed ? 0 : 1, merge.entries()), dtype);
  const Array values = Array::empty(value_shape.with(0, merge.entries()), a.dtype());
  std::vector<kernels::MergedCoordinate> coordinates;
  for (int d = 0; d < (compressed ? 1 : geometry.ndim()); ++d) {
    const auto along = [&](const Array& all) {
      return (compressed ? all : all.select(0, d)).astype(dtype);
    };
    coordinates.push_back({{along(a.indices()), along(b.indices())}, along(indices)});
  }
  merge.fill(coordinates, {how.op,
                           {a.values().contiguous()},
                           Operand{b.values().contiguous()},
                           how.second_factor,
                           how.first_factor,
                           values});
  return make_tensor(geometry, compressed ? merge.offsets().astype(dtype) : Array{}, indices,
                     values);
}

// Broadcasting first could make far more entries than the product has. So the entries are paired
// on the dimensions that neither operand is stretched along.
SparseTensor broadcast_product(const Combination& how, const Entries& a, const Entries& b,
                               const Dims& shape, const Geometry& target) {
  Points left{{}, a.count()};
  Points right{{}, b.count()};
  Dims shared;
  for (int d = 0; d < a.shape.size(); ++d) {
    if (a.shape[d] != b.shape[d]) continue;
    left.coordinates.push_back(a.coordinates[d]);
    right.coordinates.push_back(b.coordinates[d]);
    shared.push_back(shape[d]);
  }
  const Matches pairs = match(left, right, shared);
  Coordinates coordinates;
  for (int d = 0; d < a.shape.size(); ++d) {
    coordinates.push_back(a.shape[d] == shape[d] ? take(a.coordinates[d], pairs.left)
                                                 : take(b.coordinates[d], pairs.right));
  }
  const auto values_of = [&](const Entries& entries) {
    return entries.values.astype(how.dtype).expand(Dims{entries.count()} +
                                                   shape.after(a.shape.size()));
  };
  return assemble({shape.first(a.shape.size()), coordinates,
                   paired_values(how, values_of(a), pairs.left, values_of(b), pairs.right),
                   std::max(a.index_dtype, b.index_dtype)},
                  target);
}

// The geometry that both can take without storing anything new, as near to the target as may be.
Geometry common_geometry(const Geometry& target, const Geometry& other, const Dims& shape) {
  if (target.ndim() != other.ndim()) {
    return {Layout::coo, shape.first(std::max(target.ndim(), other.ndim()))};
  }
  return other.blocked() && other.block == target.block ? target : target.unblocked();
}

}  // namespace

DType expect_ordered(const Call& call, DType dtype) {
  if (kind_of(dtype) == Kind::complex)
    call.fail<DTypeError>("has no meaning for ", dtype, " values");
  return dtype;
}

Array combine(const Combination& how, const Array& x, const Array& y) {
  return mapped(how, {x.contiguous()}, Operand{y.contiguous()});
}

Array combine(const Combination& how, const Array& x, Scalar y) {
  return mapped(how, {x.contiguous()}, y);
}

SparseTensor combine(const Combination& given, const SparseTensor& a, const SparseTensor& b,
                     const Dims& shape) {
  if (a.shares_pattern(b) && a.shape() == b.shape()) {
    const SparseTensor first = without_duplicates(a);
    return first.with_values(combine(given, first.values().astype(given.dtype),
                                     without_duplicates(b).values().astype(given.dtype)));
  }
  SparseTensor first = with_rank(canonical(a), shape.size()).astype(given.dtype);
  SparseTensor second = with_rank(canonical(b), shape.size()).astype(given.dtype);
  const Geometry target = geometry_of(first).fitted(shape.first(geometry_of(first).ndim()));
  const Geometry common = common_geometry(target, geometry_of(second), shape);
  const int ndim = common.ndim();
  if (given.op == Binary::mul && first.shape().first(ndim) != second.shape().first(ndim)) {
    return broadcast_product(given, Entries::of(first).spread(ndim),
                             Entries::of(second).spread(ndim), shape, target);
  }
  Combination how = given;
  absorb_if_infinite(how.first_factor, first);
  absorb_if_infinite(how.second_factor, second);
  return converted(merged(how, converted(broadcast_to(first, shape), common),
                          converted(broadcast_to(second, shape), common)),
                   target);
}

Array combine(const Call& call, const Combination& how, const SparseTensor& a, const Array& b,
              const std::optional<Array>& out) {
  const Dims shape = call.broadcast(a.shape(), b.shape());
  const Array dense = b.expand(shape);
  const bool in_place = out && kernels::same_view(*out, b);
  Output result{call, out, shape, how.dtype, Output::kContiguous, {in_place ? Array{} : b}};
  const Array& all = result.array();
  if (all.numel() == 0) return std::move(result).finish();

  const Entries entries = Entries::of(broadcast_to(a, shape));
  const Array stored = combine(how, entries.values.astype(how.dtype),
                               values_at(dense, entries.points()).astype(how.dtype));
  const Array positions = linearize(entries.coordinates, entries.count(), entries.shape);
  kernels::copy_elements(dense, all);
  if (how.op != Binary::add || !equals(how.second_factor, 1)) {
    kernels::map_binary(
        {.op = how.op, .x = {all}, .y = Scalar{0}, .beta = how.second_factor, .out = all});
  }
  put(all.reshape(Dims{volume(entries.shape)} + stored.shape().after(1)), positions, stored);
  return std::move(result).finish();
}

void absorb_if_infinite(Scalar& factor, SparseTensor& tensor) {
  if (is_finite(factor)) return;
  tensor = canonical(tensor);
  tensor = tensor.with_values(combine({Binary::mul, tensor.dtype()}, tensor.values(), factor));
  factor = 1;
}

}  // namespace sprat
