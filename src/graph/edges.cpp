#include "sprat/edges.hpp"

#include "dense/rows.hpp"
#include "graph/edge_list.hpp"

namespace sprat {

Ends::Ends(const Call& call, std::string_view argument, const Array& index,
           std::optional<std::int64_t> size)
    : name(argument), given_size(size), nodes(CheckedIndex{call, argument, index, size}.owned()) {}

void Ends::expect_rows(const Call& call, std::string_view operand, std::int64_t rows) const {
  if (given_size && *given_size != rows) {
    call.fail(operand, " has ", rows, " rows, but num_", name, "s is ", *given_size);
  }
  if (nodes.size > rows)
    nodes.report_outside(call, name, rows, concat("the ", rows, " rows of ", operand));
}

const Array& EdgeList::sources_by_target() const {
  const std::optional<Array>& order = by_target.grouped().order;
  if (!order) return source.nodes.values;
  return sorted_sources.get([&] { return take(source.nodes.values, *order); });
}

Array EdgeList::offsets_for(std::int64_t targets) const {
  const Array& offsets = by_target.grouped().offsets;
  const std::int64_t given = offsets.numel();
  if (given == targets + 1) return offsets;
  Array longer = Array::full({targets + 1}, kernels::Indices{offsets}[given - 1], offsets.dtype());
  longer.narrow(0, 0, given).assign(offsets);
  return longer;
}

Dims EdgeList::result_shape(const Call& call, const Array& x, const std::optional<Array>& weight,
                            std::optional<std::int64_t> size) const {
  if (x.ndim() == 0) call.fail("x must have at least one dimension");
  source.expect_rows(call, "x", x.size(0));
  const std::int64_t rows = size.value_or(target.given_size.value_or(x.size(0)));
  call.expect_shape({rows});
  target.expect_rows(call, size ? "the result" : "x", rows);

  const Dims each{source.nodes.values.numel()};
  const bool has_heads = x.ndim() > 1;
  if (weight && weight->shape() != each &&
      (!has_heads || weight->shape() != each + Dims{x.size(1)})) {
    call.fail("weight has shape ", weight->shape(), ", but must have shape ", each,
              has_heads ? concat(", or ", each + Dims{x.size(1)}, " with heads") : "");
  }
  return x.shape().with(0, rows);
}

kernels::Weights weights_of(const std::optional<Array>& weight) {
  if (!weight) return {};
  if (weight->ndim() == 1) return {weight->data(), weight->strides()[0]};
  return {weight->data(), weight->strides()[0], weight->strides()[1], weight->size(1)};
}

Edges::Edges(const Array& source, const Array& target, std::optional<std::int64_t> num_sources,
             std::optional<std::int64_t> num_targets) {
  const Call call{"Edges"};
  if (source.shape() != target.shape()) {
    call.fail("source has shape ", source.shape(), ", but target has shape ", target.shape());
  }
  list_ = std::make_shared<EdgeList>(Ends{call, "source", source, num_sources},
                                     Ends{call, "target", target, num_targets});
}

std::int64_t Edges::size() const noexcept { return source().numel(); }

std::optional<std::int64_t> Edges::num_sources() const noexcept { return list_->source.given_size; }

std::optional<std::int64_t> Edges::num_targets() const noexcept { return list_->target.given_size; }

const Array& Edges::source() const noexcept { return list_->source.nodes.values; }

const Array& Edges::target() const noexcept { return list_->target.nodes.values; }

bool Edges::equals(const Array& source, const Array& target) const {
  const auto same = [](const Array& own, const Array& given) {
    return given.shape() == own.shape() &&
           kernels::same_indices(own, as_indices(Call{"equals"}, "an index", given));
  };
  return same(this->source(), source) && same(this->target(), target);
}

Edges Edges::reversed() const {
  return Edges{list_->reversed.get([&] {
    Ends sources = list_->target;
    Ends targets = list_->source;
    std::swap(sources.name, targets.name);
    return std::make_shared<const EdgeList>(std::move(sources), std::move(targets));
  })};
}

Groups Edges::by_target() const {
  return Groups{std::shared_ptr<const Grouping>{list_, &list_->by_target}};
}

}  // namespace sprat
