#include <atomic>
#include <thread>

#include "io/scratch_files.h"
#include "kernels/system/cpu_quota.h"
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

TEST_F(Limits, APackedCopyGivesWayWhileItsSourceLives) {
  const Tensor x = floats(std::vector<float>(1024, 1));
  for (const bool compiled : {false, true}) {
    const Tensor weight = ones({1024, 1024});
    eval(weight);
    const auto body = [&](const Tensor& y) { return linear(y, weight); };
    const Function function = compile(body, {{f32, {1024}}});
    const auto product = [&] { return (compiled ? function({x})[0] : body(x)).amin().item<int>(); };
    release_memory();
    const std::int64_t unpacked = metrics().live_bytes;
    set_memory_limit(unpacked + (6 * kMiB));
    for (int turn = 0; turn < 3; ++turn) {
      EXPECT_EQ(product() + product(), 2048);
      EXPECT_GE(metrics().live_bytes - unpacked, 4 * kMiB);
      eval(ones({kMiB}));
    }
    product(), product();
    set_memory_limit(unpacked + kMiB);
    EXPECT_LE(metrics().live_bytes, unpacked + kMiB);
    EXPECT_EQ(product() + product(), 2048);
    set_memory_limit({});
  }
}

TEST_F(Limits, APackedCopyGivesWayWhileAnotherThreadUsesIt) {
  const Tensor x = floats(std::vector<float>(1024, 1));
  const Tensor weight = ones({1024, 1024});
  const Function function =
      compile([&](const Tensor& y) { return linear(y, weight); }, {{f32, {1024}}}, {.threads = 1});
  release_memory();
  set_memory_limit(metrics().live_bytes + (6 * kMiB));
  std::atomic<int> calls = 0;
  const std::jthread user([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++calls) EXPECT_EQ(function({x})[0][0].item<int>(), 1024);
  });
  for (int turn = 0; turn < 20; ++turn) {
    for (const int until = calls + 3; calls < until;) std::this_thread::yield();
    EXPECT_NO_THROW(eval(ones({kMiB})));
  }
}

TEST_F(Limits, APackedCopyStaysIfItsSourceHasGoneOrChanged) {
  const Tensor x = floats(std::vector<float>(1024, 1));
  for (const bool dropped : {false, true}) {
    Tensor weight = ones({1024, 1024});
    const Function function =
        compile([&](const Tensor& y) { return linear(y, weight); }, {{f32, {1024}}});
    function({x});
    eval(weight[0].fill_(2));
    if (dropped) weight = {};
    release_memory();
    EXPECT_EQ(function({x})[0].amax().item<int>(), 1024);
  }
}

TEST(CpuQuota, IsTheLeastOfAGroupAndItsAncestors) {
  const test_files::ScratchFolder root;
  for (const char* folder : {"proc/self", "sys/fs/cgroup/a/b"})
    std::filesystem::create_directories(root.path() / folder);
  EXPECT_EQ(kernels::cpu_quota(root.path()), std::nullopt);
  root.write("proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 none rw\n");
  root.write("proc/self/cgroup", "0::/a/b\n");
  root.write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(kernels::cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(kernels::cpu_quota(root.path()), 2.5);
}

TEST(CpuQuota, FindsVersion1WhereverItIsMounted) {
  const test_files::ScratchFolder root;
  for (const char* folder : {"proc/self", "my groups/cpu/job", "sets"})
    std::filesystem::create_directories(root.path() / folder);
  // A container that sees its own group as the top.
  root.write(
      "proc/self/mountinfo",
      "37 36 0:33 /docker/1f /sets rw - cgroup cgroup rw,cpuset\n"
      "38 36 0:34 /docker/1f /my\\040groups/cpu ro master:9 - cgroup cgroup rw,cpuacct,cpu\n");
  root.write("proc/self/cgroup", "5:cpuset:/docker/1f\n4:cpu,cpuacct:/docker/1f/job\n");
  const auto limit = [&](const std::string& group, const std::string& quota) {
    root.write(group + "/cpu.cfs_period_us", "100000\n");
    root.write(group + "/cpu.cfs_quota_us", quota + "\n");
    return kernels::cpu_quota(root.path());
  };
  EXPECT_EQ(limit("sets", "10000"), std::nullopt);
  EXPECT_EQ(limit("my groups/cpu", "-1"), std::nullopt);
  EXPECT_EQ(limit("my groups/cpu", "300000"), 3);
  EXPECT_EQ(limit("my groups/cpu/job", "50000"), 0.5);
}

}  // namespace
}  // namespace lt::test
