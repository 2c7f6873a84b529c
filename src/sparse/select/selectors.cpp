#include "sparse/select/selectors.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <utility>
#include <variant>

#include "core/element.hpp"
#include "dense/index.hpp"
#include "kernels/index/positions.hpp"
#include "kernels/index/tabulate.hpp"

namespace sprat {
namespace {

using enum Selector::Kind;

Steps steps_of(const Call& call, const Slice& slice, std::int64_t size) {
  if (slice.step == 0) call.fail("a slice's step must not be 0");
  const std::int64_t step = std::max(slice.step, -kTooLarge);
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = lowest + size;
  const auto bound = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, lowest, highest) : otherwise;
  };
  const std::int64_t start = bound(slice.start, step > 0 ? lowest : highest);
  const std::int64_t stop = bound(slice.stop, step > 0 ? highest : lowest);
  const std::int64_t distance = step > 0 ? stop - start : start - stop;
  return {start, distance <= 0 ? 0 : ceil_div(distance, std::abs(step)), step};
}

int dimensions_taken_by(const Subscript& subscript) {
  if (const auto* index = std::get_if<Array>(&subscript)) {
    return index->dtype() == DType::boolean ? index->ndim() : 1;
  }
  return std::holds_alternative<Ellipsis>(subscript) || std::holds_alternative<NewAxis>(subscript)
             ? 0
             : 1;
}

// Reads subscripts from left to right.
class Reader {
 public:
  Reader(const Call& call, const Dims& shape, int untaken)
      : call_(call), shape_(shape), untaken_(untaken) {}

  void operator()(std::int64_t at) { add_pick({position, {call_.position(at, shape_, dim_), 1}}); }

  void operator()(const Slice& slice) {
    add_kept({steps, steps_of(call_, slice, shape_[dim_])});
    ++dim_;
  }

  void operator()(NewAxis /*unused*/) { add_kept({new_axis}); }

  void operator()(Ellipsis /*unused*/) {
    if (std::exchange(seen_ellipsis_, true)) {
      call_.fail<std::out_of_range>("there may be only one ellipsis");
    }
    after_picks_ = picks_ > 0;  // even if it stands for no dimension
    for (; untaken_ > 0; --untaken_) (*this)(Slice{});
  }

  void operator()(const Array& index) {
    if (index.dtype() == DType::boolean) {
      add_mask(index);
      return;
    }
    const Array given = as_indices(call_, "an index array", index);
    const kernels::IndexSummary summary = kernels::summarize(given);
    if (given.numel() > 0) {
      for (const std::int64_t at : {summary.least, summary.greatest})
        call_.position(at, shape_, dim_);
    }
    if (given.ndim() == 0) {
      (*this)(kernels::Indices{given}[0]);
      return;
    }
    const std::int64_t size = shape_[dim_];
    const Array wrapped = kernels::map_indices(
        given, index_dtype_for(size), [size](std::int64_t at) { return at < 0 ? at + size : at; });
    add_pick({.kind = array, .array = wrapped.reshape(given.shape())});
  }

  Selection finish() && {
    while (dim_ < shape_.size()) (*this)(Slice{});
    for (Selector& selector : result_.selectors) {
      if (selector.kind != array) continue;
      const Dims& own = selector.array.shape();
      selector.array =
          selector.array.reshape(Dims::filled(result_.points.size() - own.size(), 1) + own);
    }
    return std::move(result_);
  }

 private:
  void add_mask(const Array& mask) {
    if (mask.ndim() == 0) call_.fail<DTypeError>("a lone True or False is not a subscript");
    const Dims covered = shape_.after(dim_).first(mask.ndim());
    if (mask.shape() != covered) {
      call_.fail<std::out_of_range>("a mask of shape ", mask.shape(), " is on dimensions of shape ",
                                    covered);
    }
    const Array flat = mask.contiguous();
    const Array chosen = kernels::positions_where(
        flat.numel(), [set = flat.data<bool>()](std::int64_t i) { return set[i]; });
    for (const Array& along : delinearize(chosen, covered))
      add_pick({.kind = array, .array = along});
  }

  void add_kept(const Selector& selector) {
    after_picks_ = picks_ > 0;
    result_.selectors.push_back(selector);
  }

  // The arrays' dimensions take the place of the picks if those are adjacent, and else come first.
  void add_pick(const Selector& selector) {
    if (picks_++ == 0) result_.place = static_cast<int>(result_.selectors.size());
    if (after_picks_) result_.place = 0;
    if (selector.kind == array) result_.points = broadcast(result_.points, selector.array.shape());
    result_.selectors.push_back(selector);
    ++dim_;
  }

  Dims broadcast(const Dims& a, const Dims& b) const {
    try {
      return call_.broadcast(a, b);
    } catch (const std::invalid_argument&) {
      call_.fail<std::out_of_range>("index arrays of shapes ", a, " and ", b, " do not broadcast");
    }
  }

  const Call& call_;
  const Dims& shape_;
  int untaken_;
  int dim_ = 0;
  int picks_ = 0;  // positions and arrays
  bool after_picks_ = false;
  bool seen_ellipsis_ = false;
  Selection result_;
};

}  // namespace

Selection read_subscripts(const Call& call, const Dims& shape,
                          const std::vector<Subscript>& subscripts) {
  int taken = 0;
  for (const Subscript& subscript : subscripts) taken += dimensions_taken_by(subscript);
  if (taken > shape.size()) {
    call.fail<std::out_of_range>(taken, " dimensions are indexed, but the shape is ", shape);
  }
  Reader reader{call, shape, shape.size() - taken};
  for (const Subscript& subscript : subscripts) std::visit(reader, subscript);
  return std::move(reader).finish();
}

}  // namespace sprat
