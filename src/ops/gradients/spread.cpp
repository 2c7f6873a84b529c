#include "core/call.hpp"
#include "dense/rows.hpp"
#include "graph/grouping.hpp"
#include "sprat/gradients.hpp"

namespace sprat {

Array spread(const Array& values, const Groups& groups, const SpreadOptions& options) {
  const Call call{"spread"};
  const int dim = call.dimension(options.dim, values.ndim());
  const Grouping& grouping = groups.grouping();
  call.expect_size("values", values, dim, grouping.size(), "groups");
  const Range members = grouping.members();
  const std::int64_t entries = options.entries.value_or(members.end);
  if (entries < members.end)
    call.fail("there are ", entries, " entries, but the groups reach ", members.end);

  const Dims shape = values.shape().with(dim, entries);
  Array result = members.size() == entries ? Array::empty(shape, values.dtype())
                                           : Array::zeros(shape, values.dtype());
  take_into(values, dim, grouping.index(), result.narrow(dim, members.begin, members.size()));
  return result;
}

}  // namespace sprat
