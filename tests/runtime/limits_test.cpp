#include "io/scratch_files.h"
#include "kernels/cpu_quota.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;

constexpr std::int64_t kMiB = 1 << 20;

class Limits : public testing::Test {
 protected:
  void TearDown() override {
    set_memory_limit({});
    set_pool_limit(256 * kMiB);
    set_plan_cache_limit(1024);
  }
};

TEST_F(Limits, ABreachThrowsAndLeavesEverythingUsable) {
  const Tensor large = ones({kMiB});
  const Function doubled =
      compile([](const Tensor& x) { return cat({x, x}); }, {{f32, {Dim::up_to(kMiB)}}});
  set_memory_limit(metrics().live_bytes + (3 * kMiB));
  EXPECT_THAT([&] { eval(large); },
              throws(ErrorKind::memory, "4194304 bytes", "the limit is", "limits_test.cpp"));
  EXPECT_THAT([&] { doubled({ones({kMiB / 2})}); }, throws(ErrorKind::memory, "the limit is"));
  EXPECT_EQ(doubled({ones({kMiB / 8})})[0].numel(), kMiB / 4);
  set_memory_limit({});
  eval(large);
  EXPECT_EQ(sum(large).item<int>(), kMiB);
  EXPECT_THAT([] { set_memory_limit(-1); }, throws(ErrorKind::argument, "-1"));
}

TEST_F(Limits, ThePoolKeepsToItsCapGivesWayAndCanBeEmptied) {
  set_pool_limit(10 * kMiB);
  for (std::int64_t n = 1; n <= 12; ++n) {
    eval(ones({n * kMiB}, u8));
    EXPECT_LE(metrics().pooled_bytes, 10 * kMiB);
  }
  EXPECT_GT(metrics().pooled_bytes, 0);
  release_memory();
  EXPECT_EQ(metrics().pooled_bytes, 0);
  set_memory_limit(metrics().live_bytes + (8 * kMiB));
  eval(ones({5 * kMiB}, u8));
  const Tensor held = ones({4 * kMiB}, u8);
  eval(held);
  EXPECT_EQ(metrics().pooled_bytes, 0);
}

TEST_F(Limits, ThePlanCacheFollowsItsLimit) {
  const auto compiles = [] { return counted(&Metrics::compiles, [] { eval(ones({7}) + 1); }); };
  compiles();
  EXPECT_EQ(compiles(), 0);
  release_memory();
  EXPECT_EQ(compiles(), 1);
  set_plan_cache_limit(0);
  EXPECT_EQ(compiles() + compiles(), 2);
}

TEST(CpuQuota, IsTheLeastOfAGroupAndItsAncestors) {
  const test_files::ScratchFolder root;
  for (const char* folder : {"proc/self", "sys/fs/cgroup/a/b", "sys/fs/cgroup/cpu,cpuacct"})
    std::filesystem::create_directories(root.path() / folder);
  EXPECT_EQ(kernels::cpu_quota(root.path()), std::nullopt);
  root.write("proc/self/cgroup", "0::/a/b\n");
  root.write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(kernels::cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(kernels::cpu_quota(root.path()), 2.5);

  // Version 1, in a container that sees its own group as the root.
  root.write("proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(kernels::cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(kernels::cpu_quota(root.path()), 0.5);
}

}  // namespace
}  // namespace lt::test
