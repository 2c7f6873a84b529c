#include "platform/cgroup.hpp"

#include <filesystem>
#include <fstream>
#include <string_view>

#include "testing.hpp"

namespace sprat::testing {
namespace {

// A made-up /proc and /sys.
class Cgroups : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void put(std::string_view path, std::string_view text) const {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream{root_ / path} << text << "\n";
  }

  std::pair<std::int64_t, std::int64_t> memory_and_cpus() const {
    const CgroupLimits limits = cgroup_limits(root_);
    return {limits.memory_bytes, limits.cpus};
  }

 private:
  std::filesystem::path root_ = unused_path("");
};

using Limits = std::pair<std::int64_t, std::int64_t>;

constexpr std::string_view kV2 =
    "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate";

TEST_F(Cgroups, SetNoLimitWhereThereAreNone) {
  EXPECT_EQ(memory_and_cpus(), (Limits{kTooLarge, kTooLarge}));
}

TEST_F(Cgroups, OfAContainerAreAtTheTopOfItsMount) {
  put("proc/self/mountinfo", kV2);
  put("proc/self/cgroup", "0::/");
  put("sys/fs/cgroup/memory.max", "2147483648");
  put("sys/fs/cgroup/cpu.max", "150000 100000");
  EXPECT_EQ(memory_and_cpus(), (Limits{2147483648, 2}));
}

TEST_F(Cgroups, OfAJobGiveTheTightestLimitsAmongItsAncestors) {
  put("proc/self/mountinfo", kV2);
  put("proc/self/cgroup", "0::/slurm/job_7/step_0");
  put("sys/fs/cgroup/slurm/memory.max", "9000");
  put("sys/fs/cgroup/slurm/job_7/memory.max", "5000");
  put("sys/fs/cgroup/slurm/job_7/cpu.max", "max 100000");
  put("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max");
  put("sys/fs/cgroup/slurm/job_7/step_0/cpu.max", "300000 100000");
  put("sys/fs/cgroup/slurm/job_8/memory.max", "1");
  EXPECT_EQ(memory_and_cpus(), (Limits{5000, 3}));
}

TEST_F(Cgroups, OfVersion1HaveAMountForEachController) {
  put("proc/self/mountinfo",
      "31 30 0:27 /docker/ab /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
      "32 30 0:28 / /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
      "33 30 0:27 /docker/cd /other rw - cgroup cgroup rw,memory");
  put("proc/self/cgroup", "5:memory:/docker/ab\n4:cpu,cpuacct:/user/job\n1:name=systemd:/\n0::/");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000");
  put("other/memory.limit_in_bytes", "1");
  put("sys/fs/cgroup/cpu,cpuacct/user/cpu.cfs_quota_us", "200000");
  put("sys/fs/cgroup/cpu,cpuacct/user/cpu.cfs_period_us", "50000");
  put("sys/fs/cgroup/cpu,cpuacct/user/job/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(memory_and_cpus(), (Limits{7000, 4}));
}

}  // namespace
}  // namespace sprat::testing
