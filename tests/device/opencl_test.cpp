// Few kernels, since PoCL is slow to compile them. lt_conformance covers the operators.

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>

#include "device/drivers.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

class OpenCl : public testing::Test {
 protected:
  void SetUp() override {
    try {
      device = Device("opencl");
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  Device device;
};

bool opencl_is_loaded() {
  std::ostringstream maps;
  maps << std::ifstream("/proc/self/maps").rdbuf();
  return maps.str().find("libOpenCL") != std::string::npos;
}

TEST_F(OpenCl, WaitsOncePerDataDependentSizeAndOnceAtTheEnd) {
  Random random(1);
  const Tensor weight = random_tensor(random, {4, 4});
  const auto body = [&](const Tensor& x) {
    const Tensor y = matmul(x.index({x.select(1, 0) > 0}), weight);
    return masked_select(y, y > 0);
  };
  const std::vector<Spec> specs = {{f32, {Dim::up_to(64), 4}}};
  EXPECT_THAT(examine(body, specs, device).fallbacks, testing::IsEmpty());
  const Function function = compile(body, specs, {.device = device});
  for (const std::int64_t rows : {9, 64}) {
    const Tensor x = random_tensor(random, {rows, 4});
    const Tensor there = on(device, x);
    const Metrics before = metrics();
    const Tensor y = function({there}).at(0);
    EXPECT_EQ(metrics().host_syncs - before.host_syncs, 3);
    EXPECT_EQ(metrics().fallbacks, before.fallbacks);
    EXPECT_EQ(metrics().transfers, before.transfers);
    EXPECT_TRUE(matches(y.to(Device()), body(x), 1e-5));
  }
}

TEST_F(OpenCl, ShowsInTheMemoryMapOnceAskedFor) { EXPECT_TRUE(opencl_is_loaded()); }

TEST(OpenClLibrary, IsNotLoadedForTheCpu) {
  // This style starts the program afresh, without what other tests have loaded.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto use_the_cpu = [] {
    compile([](const Tensor& x) { return x + 1; }, {{f32, {1}}},
            {.device = Device("cpu")})({ones({1})});
    std::_Exit(cpu_works() && !opencl_is_loaded() ? 0 : 1);
  };
  EXPECT_EXIT(use_the_cpu(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace lt::test
