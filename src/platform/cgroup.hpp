// The limits that a container, systemd or a batch scheduler puts on this process.
#pragma once

#include <cstdint>
#include <filesystem>

#include "core/shape.hpp"

namespace sprat {

/// `kTooLarge` where there is none.
struct CgroupLimits {
  std::int64_t memory_bytes = kTooLarge;
  std::int64_t cpus = kTooLarge;  ///< The quota, rounded up.
};

/// The tightest among the process's own control groups and their ancestors, in v1 or v2. `root` is
/// the folder that holds /proc and /sys.
CgroupLimits cgroup_limits(const std::filesystem::path& root = "/");

}  // namespace sprat
