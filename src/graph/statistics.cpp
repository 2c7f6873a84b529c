#include "graph/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.hpp"
#include "dense/rows.hpp"
#include "graph/reduce_by_group.hpp"
#include "kernels/segment/other_products.hpp"
#include "kernels/segment/segment_map.hpp"

namespace sprat {
namespace {

using kernels::MapOp;

// Several steps read the values as rows, so strides that need a copy get it once, here.
Array wide_rows(const Array& src, int dim) {
  const Array wide = src.astype(std::max(src.dtype(), DType::float32));
  return Folded::try_view(wide, dim) ? wide : wide.copy();
}

// The steps of a statistic, on the values and on one working array of their shape.
class Steps {
 public:
  explicit Steps(const GroupedValues& values)
      : groups_(values.groups),
        dim_(values.dim),
        x_(wide_rows(values.src, values.dim)),
        work_(Array::empty(x_.shape(), x_.dtype())) {}

  const Array& x() const { return x_; }
  const Array& work() const { return work_; }

  Array reduce(Reduce reduce, const Array& from) const {
    return reduce_by_group({.groups = groups_, .reduce = reduce, .src = from, .dim = dim_});
  }

  /// Writes the working array, and returns it.
  const Array& map(MapOp op, const Array& from, const Array& of_group) const {
    const Folded rows{from, dim_};
    const std::int64_t first = groups_.members().begin;
    kernels::segment_map({.dtype = from.dtype(),
                          .op = op,
                          .slabs = rows.slabs(),
                          .width = rows.width(),
                          .group = groups_.index(),
                          .x = rows.rows().from(0, first),
                          .of_group = Folded{of_group, dim_}.rows(),
                          .out = Folded{work_, dim_}.mutable_rows().from(0, first)});
    return work_;
  }

  /// Replaces each element of a fresh reduction with `finish(element, flat position, group)`.
  template <class Finish>
  Array finish(Array reduced, const Finish& finish) const {
    if (reduced.numel() == 0) return reduced;
    const Folded rows{reduced, dim_};
    const auto run = [&](auto* data) {
      parallel_slabs(rows.slabs(), rows.size(), kLightGrain / 4 / (rows.width() + 1),
                     [&](std::int64_t slab, Range groups) {
                       std::int64_t i = (slab * rows.size() + groups.begin) * rows.width();
                       for (std::int64_t g = groups.begin; g < groups.end; ++g) {
                         for (const std::int64_t end = i + rows.width(); i < end; ++i)
                           data[i] = finish(data[i], i, g);
                       }
                     });
    };
    reduced.dtype() == DType::float32 ? run(reduced.mutable_data<float>())
                                      : run(reduced.mutable_data<double>());
    return reduced;
  }

 private:
  const Grouping& groups_;
  int dim_;
  Array x_;
  Array work_;
};

}  // namespace

// The mean is taken out twice: the second time removes the first one's rounding error, which would
// otherwise swamp a spread that is small beside the values.
Array variance(const GroupedValues& values, double correction, bool take_root) {
  const Steps steps{values};
  const Array& centred =
      steps.map(MapOp::difference, steps.x(), steps.reduce(Reduce::mean, steps.x()));
  const Array& squares =
      steps.map(MapOp::squared_difference, centred, steps.reduce(Reduce::mean, centred));
  const Array counts = values.groups.counts();
  const auto* count = counts.data<std::int64_t>();
  return steps.finish(
      steps.reduce(Reduce::sum, squares), [=]<class T>(T sum, std::int64_t, std::int64_t g) {
        if (count[g] == 0) return T{0};
        const T result =
            sum / static_cast<T>(std::max(static_cast<double>(count[g]) - correction, 0.0));
        return take_root ? std::sqrt(result) : result;
      });
}

Array logsumexp(const GroupedValues& values) {
  const Steps steps{values};
  const Array peaks = steps.reduce(Reduce::max, steps.x());
  const Array& exps = steps.map(MapOp::exp_of_difference, steps.x(), peaks);
  return steps.finish(steps.reduce(Reduce::sum, exps),
                      [&]<class T>(T sum, std::int64_t i, std::int64_t) {
                        const T peak = static_cast<const T*>(peaks.data())[i];
                        return std::isfinite(peak) ? peak + std::log(sum) : peak;
                      });
}

Array softmax(const GroupedValues& values, bool take_log) {
  const Steps steps{values};
  const Array peaks = steps.reduce(Reduce::max, steps.x());
  const Array& exps = steps.map(MapOp::exp_of_difference, steps.x(), peaks);
  const Array sums = steps.reduce(Reduce::sum, exps);
  if (take_log) {
    // Subtracting the two in turn keeps a logarithm that the peak's rounding would absorb.
    const Array logs =
        steps.finish(sums, [](auto sum, std::int64_t, std::int64_t) { return std::log(sum); });
    steps.map(MapOp::difference, steps.map(MapOp::difference, steps.x(), peaks), logs);
  } else {
    steps.map(MapOp::quotient, exps, sums);
  }

  const Array& result = steps.work();
  const Range members = values.groups.members();
  for (const Range outside :
       {Range{0, members.begin}, Range{members.end, result.size(values.dim)}}) {
    if (outside.size() == 0) continue;
    result.narrow(values.dim, outside.begin, outside.size())
        .assign(Array::of({take_log ? -std::numeric_limits<double>::infinity() : 0.0}));
  }
  return result;
}

Array products_of_others(const GroupedValues& values) {
  Array result = Array::zeros(values.src.shape(), values.src.dtype());
  const Folded x{values.src, values.dim};
  const kernels::Grouped& grouped = values.groups.grouped();
  kernels::other_products({.dtype = result.dtype(),
                           .slabs = x.slabs(),
                           .width = x.width(),
                           .offsets = grouped.offsets,
                           .order = grouped.order,
                           .x = x.rows(),
                           .out = Folded{result, values.dim}.mutable_rows()});
  return result;
}

}  // namespace sprat
