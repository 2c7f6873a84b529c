#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/call.hpp"
#include "kernels/sample/lists.hpp"
#include "sprat/sampling.hpp"

namespace sprat {

/// "time", or "time['user']" for a type with that name.
std::string argument_of_type(std::string_view argument, std::string_view type);

/// A 1-d array of `size` integers, one for each of `what`, as contiguous int32 or int64.
Array one_integer_each(const Call& call, std::string_view argument, const Array& array,
                       std::int64_t size, std::string_view what);

/// `Neighborhoods` whose shapes and dtypes are right, as the engines take them.
class ListsReader {
 public:
  /// Their nodes are in [0, limit), and have any `node_time`, which is as many contiguous indices.
  ListsReader(const Call& call, const Neighborhoods& given, std::string_view type,
              std::int64_t limit, const std::optional<Array>& node_time = {});

  const kernels::Lists& lists() const noexcept { return lists_; }

  /// Throws if an engine has read a bad number.
  void expect_no_flaw() const;

 private:
  Call call_;
  std::string_view type_;
  Neighborhoods own_;
  kernels::Lists lists_;
};

}  // namespace sprat
