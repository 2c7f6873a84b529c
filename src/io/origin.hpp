#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "core/shape.hpp"
#include "io/calls.hpp"

namespace sprat::io {

/// A file to read.
struct Origin {
  /// Text compresses to a third or a tenth, and what is made to exhaust memory to a thousandth.
  /// A limit on that ratio can refuse such a file from its first bytes.
  static constexpr std::int64_t kMostRatio = 200;
  static constexpr std::int64_t kFreeBytes = std::int64_t{128} << 20;

  /// The limit for `packed` bytes of the file, which must not have given more `unpacked` ones.
  std::int64_t expect_within_limit(std::int64_t packed, std::int64_t unpacked) const {
    const std::int64_t limit =
        max_bytes.value_or(saturating_sum(kFreeBytes, saturating_product(kMostRatio, packed)));
    if (unpacked <= limit) return limit;
    kLoad.fail(name, ": ", packed, " bytes of it unpack to more than the limit of ", limit,
               "; if that is meant, set max_bytes to the most that it may unpack to");
  }

  std::filesystem::path path;
  std::string name;  ///< For errors. It is the path, unless that is a copy from an archive.
  std::optional<std::int64_t> max_bytes;
};

}  // namespace sprat::io
