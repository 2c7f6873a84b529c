#include "sprat/groups.hpp"

#include "graph/grouping.hpp"

namespace sprat {

Groups::Groups(const Array& index, std::optional<std::int64_t> size)
    : grouping_(
          std::make_shared<Grouping>(CheckedIndex{Call{"Groups"}, "index", index, size}.owned())) {
  grouping_->grouped();
}

Groups Groups::from_indptr(const Array& indptr) {
  const Call call{"Groups.from_indptr"};
  call.expect_ndim("indptr", indptr, 1);
  const Array offsets = indptr.copy(index_dtype_of(call, "indptr", indptr));
  if (offsets.numel() == 0) call.fail("indptr must have at least one entry");
  expect_rising(call, "indptr", offsets);
  if (const std::int64_t first = kernels::Indices{offsets}[0]; first < 0) {
    call.fail<std::out_of_range>("indptr[0] = ", first, " is negative");
  }
  return Groups{std::make_shared<Grouping>(offsets)};
}

std::int64_t Groups::size() const noexcept { return grouping_->size(); }

std::int64_t Groups::entries() const noexcept { return grouping_->members().size(); }

Array Groups::counts() const { return grouping_->counts(); }

}  // namespace sprat
