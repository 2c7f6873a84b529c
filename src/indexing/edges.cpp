#include "sprat/edges.hpp"

#include "dense/rows.hpp"
#include "indexing/edge_list.hpp"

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

}  // namespace sprat
