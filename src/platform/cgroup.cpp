// /proc/self/cgroup names the process's group in each hierarchy, and /proc/self/mountinfo says
// where each hierarchy is mounted, and from which group down. In a container that is often the
// process's own.
#include "platform/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"

namespace sprat {
namespace {

namespace fs = std::filesystem;

struct Mount {
  fs::path top_group;
  fs::path folder;
  bool is_v2;
  std::string options;  // in v1, they include its controllers
};

// "36 35 0:30 /top /folder rw shared:9 - cgroup cgroup rw,cpu,cpuacct"
std::vector<Mount> cgroup_mounts(const fs::path& root) {
  std::vector<Mount> mounts;
  std::ifstream file{root / "proc/self/mountinfo"};
  for (std::string line; std::getline(file, line);) {
    std::istringstream words{line};
    const std::vector<std::string> fields{std::istream_iterator<std::string>{words}, {}};
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    if (type != "cgroup" && type != "cgroup2") continue;
    mounts.push_back(
        {fields[3], root / fs::path{fields[4]}.relative_path(), type == "cgroup2", fields.back()});
  }
  return mounts;
}

// v2's one hierarchy is listed without controllers.
bool holds(const Mount& mount, std::string_view controllers) {
  if (mount.is_v2) return controllers.empty();
  return concat(",", mount.options, ",").find(concat(",", controllers, ",")) != std::string::npos;
}

// "max" and -1 stand for no limit.
std::int64_t next_limit(std::istream& file) {
  std::int64_t limit = 0;
  return file >> limit && limit > 0 ? limit : kTooLarge;
}

void tighten(CgroupLimits& limits, const fs::path& group, bool is_v2) {
  std::ifstream memory{group / (is_v2 ? "memory.max" : "memory.limit_in_bytes")};
  limits.memory_bytes = std::min(limits.memory_bytes, next_limit(memory));

  std::ifstream cpu{group / (is_v2 ? "cpu.max" : "cpu.cfs_quota_us")};
  const std::int64_t quota = next_limit(cpu);
  if (!is_v2) cpu = std::ifstream{group / "cpu.cfs_period_us"};
  if (quota != kTooLarge) limits.cpus = std::min(limits.cpus, ceil_div(quota, next_limit(cpu)));
}

}  // namespace

CgroupLimits cgroup_limits(const fs::path& root) try {
  const std::vector<Mount> mounts = cgroup_mounts(root);
  CgroupLimits limits;
  std::ifstream file{root / "proc/self/cgroup"};
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    for (const Mount& mount : mounts) {
      const fs::path below_top = fs::path{group}.lexically_relative(mount.top_group);
      if (!holds(mount, controllers) || below_top.empty() || *below_top.begin() == "..") continue;
      fs::path folder = mount.folder;
      tighten(limits, folder, mount.is_v2);
      for (const fs::path& name : below_top) tighten(limits, folder /= name, mount.is_v2);
    }
  }
  return limits;
} catch (const std::bad_alloc&) {
  return {};  // it is asked while memory is being freed, where nothing may throw
}

}  // namespace sprat
