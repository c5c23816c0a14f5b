// lt_conformance covers the operators. These reach what its small cases do not, with few kernels,
// since PoCL is slow to compile them.

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <limits>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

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

  /// Whether `body` gives the same on the device as on the CPU, without falling back.
  testing::AssertionResult agrees(const std::function<Tensor(const Tensor&)>& body, const Tensor& x,
                                  double tolerance = 0) const {
    const std::int64_t fallbacks = metrics().fallbacks;
    const Tensor got = on(Device(), body(on(device, x)));
    if (metrics().fallbacks != fallbacks) return testing::AssertionFailure() << "it fell back";
    return matches(got, body(x), tolerance);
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

TEST_F(OpenCl, ReducesRowsOfEveryProportion) {
  Random random(2);
  for (const Shape& shape : std::vector<Shape>{{700, 3}, {37, 300}, {2, 40001}, {40001, 3}}) {
    const Tensor x = random_tensor(random, shape);
    for (const int dim : {0, 1}) {
      EXPECT_TRUE(agrees([&](const Tensor& t) { return log_softmax(t, dim); }, x, 1e-5));
      EXPECT_TRUE(agrees([&](const Tensor& t) { return amax(t, dim); }, x));
    }
  }
}

TEST_F(OpenCl, KeepsALongSumAccurate) {
  const double exact = double{0.1F} * (1 << 21);
  EXPECT_NEAR(values(sum(on(device, full({1 << 21}, 0.1)))).at(0), exact, exact * 2e-6);
}

TEST_F(OpenCl, RoundsToHalfTypesAsTheCpuDoes) {
  const Tensor x = floats(float_sweep(1U << 15U));
  for (const DType type : {f16, bf16}) {
    EXPECT_TRUE(agrees([&](const Tensor& t) { return t.to(type); }, x));
    EXPECT_TRUE(agrees([](const Tensor& t) { return t.to(f32); }, x.to(type)));
  }
}

TEST_F(OpenCl, TakesMoreNumbersThanAKernelHasParameters) {
  const auto body = [](const Tensor& x) {
    Tensor total = x.narrow(1, 0, 5);
    for (int i = 1; i < 30; ++i) total = total + x.narrow(1, i, 5);
    return total;
  };
  Random random(3);
  EXPECT_TRUE(agrees(body, random_tensor(random, {3, 40}, i32)));
}

TEST_F(OpenCl, ScansAndCompactsAcrossGroups) {
  Random random(4);
  const Tensor x = random_tensor(random, {3, 2, 5000}, i64);
  for (const int dim : {0, 2})
    EXPECT_TRUE(agrees([&](const Tensor& t) { return cumsum(t, dim); }, x));
  EXPECT_TRUE(agrees([](const Tensor& t) { return nonzero(t); }, x > 0));
  EXPECT_TRUE(agrees([](const Tensor& t) { return nonzero_static(t, 20000); }, x > 0));
  EXPECT_TRUE(agrees([](const Tensor& t) { return bincount(t); }, (x * x).flatten()));
}

TEST_F(OpenCl, ScattersManyWritesToOnePlace) {
  Random random(5);
  const Tensor x = random_tensor(random, {5000}, i64);
  const auto places = [](const Tensor& t) { return abs(t); };
  const auto target = [](const Tensor& t) { return t.narrow(0, 0, 101); };
  EXPECT_TRUE(agrees([&](const Tensor& t) { return scatter(target(t), 0, places(t), t); }, x));
  EXPECT_TRUE(agrees([&](const Tensor& t) { return scatter_add(target(t), 0, places(t), t); }, x));
}

TEST_F(OpenCl, MultipliesThinAndIrregularMatrices) {
  Random random(6);
  const auto gram = [](const Tensor& x) { return matmul(x, x.transpose(-1, -2)); };
  for (const Shape& shape : std::vector<Shape>{{1, 40000}, {5, 3, 7}, {20, 0}, {3, 35, 19}})
    EXPECT_TRUE(agrees(gram, random_tensor(random, shape), 1e-4));
  const auto shuffled = [&](const Tensor& x) { return gram(x.permute({3, 2, 1, 0, 5, 4})); };
  EXPECT_TRUE(agrees(shuffled, random_tensor(random, {2, 3, 2, 3, 5, 17}), 1e-5));
}

TEST_F(OpenCl, MultipliesLargeMatricesIntoMemoryThatHeldNaN) {
  Random random(7);
  const auto gram = [](const Tensor& x) { return matmul(x, x.transpose(-1, -2)); };
  for (const std::int64_t batch : {1, 2}) {
    on(device, full({batch, 130, 130}, std::numeric_limits<float>::quiet_NaN()));
    EXPECT_TRUE(agrees(gram, random_tensor(random, {batch, 130, 140}), 1e-4));
  }
}

TEST_F(OpenCl, SharesAKernelBetweenThreads) {
  const Function twice = compile([](const Tensor& x) { return x + x; }, {{f32, {Dim::up_to(512)}}},
                                 {.device = device});
  std::vector<std::jthread> threads;
  for (int id = 1; id <= 4; ++id) {
    threads.emplace_back([&twice, id] {
      const Tensor x = full({id * 100}, id, f32);
      for (int i = 0; i < 50; ++i) EXPECT_TRUE(matches(twice({x}).at(0).to(Device()), x + x));
    });
  }
}

/// What this program prints when it runs one of the `OpenCl` tests with `variables` set.
std::string run_with(const std::string& variables, const std::string& test) {
  const test_files::ScratchFolder folder;
  const std::filesystem::path log = folder.path() / "log";
  const std::string command =
      variables + " '" + std::filesystem::read_symlink("/proc/self/exe").string() +
      "' --gtest_color=no --gtest_filter=OpenCl." + test + " >'" + log.string() + "' 2>&1";
  // NOLINTNEXTLINE(bugprone-command-processor): the driver reads its variables once per process.
  EXPECT_EQ(std::system(command.c_str()), 0);
  std::ostringstream text;
  text << std::ifstream(log).rdbuf();
  return text.str();
}

TEST_F(OpenCl, RefusesMisspeltVariables) {
  const std::string test = "ShowsInTheMemoryMapOnceAskedFor";
  EXPECT_THAT(run_with("LT_OPENCL_F64=no", test), testing::HasSubstr("must be 0 or 1"));
  EXPECT_THAT(run_with("LT_OPENCL_CACHE=off", test), testing::HasSubstr("an absolute path or 0"));
}

TEST_F(OpenCl, SurvivesADamagedOrUnwritableCache) {
  const auto passes_with = [](const std::filesystem::path& cache) {
    EXPECT_THAT(run_with("LT_OPENCL_CACHE='" + cache.string() + "'", "SharesAKernelBetweenThreads"),
                testing::HasSubstr("[  PASSED  ] 1 test"));
  };
  const test_files::ScratchFolder folder;
  passes_with(folder.path());
  ASSERT_FALSE(std::filesystem::is_empty(folder.path()));
  const std::filesystem::path entry = *std::filesystem::directory_iterator(folder.path());
  const auto written = std::filesystem::last_write_time(entry);
  passes_with(folder.path());
  EXPECT_EQ(std::filesystem::last_write_time(entry), written);

  const std::uintmax_t damaged = std::filesystem::file_size(entry) - 1000;
  std::filesystem::resize_file(entry, damaged);
  passes_with(folder.path());
  EXPECT_GT(std::filesystem::file_size(entry), damaged);
  passes_with(entry / "below_a_file");
}

TEST_F(OpenCl, TrimsItsCacheAndNothingElseInTheFolder) {
  namespace fs = std::filesystem;
  const test_files::ScratchFolder folder;
  const auto sparse_file = [&](const std::string& name, int days_old) {
    const fs::path path = folder.write(name, "");
    fs::resize_file(path, 200 << 20);
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::days(days_old));
    return path;
  };
  const fs::path newer = sparse_file("0123456789abcdef.bin", 1);
  const fs::path older = sparse_file("fedcba9876543210.bin", 2);
  const fs::path foreign = sparse_file("weights.bin", 3);
  run_with("LT_OPENCL_CACHE='" + folder.path().string() + "'", "SharesAKernelBetweenThreads");
  EXPECT_TRUE(fs::exists(newer));
  EXPECT_FALSE(fs::exists(older));
  EXPECT_TRUE(fs::exists(foreign));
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
