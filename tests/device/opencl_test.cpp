// What is particular to the OpenCL plug-in. The folder gpu has the tests of its kernels.

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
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

  Device device;
};

bool opencl_is_loaded() {
  std::ostringstream maps;
  maps << std::ifstream("/proc/self/maps").rdbuf();
  return maps.str().find("libOpenCL") != std::string::npos;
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
