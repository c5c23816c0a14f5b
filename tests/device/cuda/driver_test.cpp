// What is particular to the CUDA plug-in, on the emulator, whose counters show what it was asked.

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <thread>

#include "device/cuda/emulator/emulator.h"
#include "device/gpu/support.h"
#include "io/scratch_files.h"

namespace lt::test {
namespace {

using emulator::Counters;

/// How far one of the emulator's counters moves during `action`.
std::int64_t emulated(std::int64_t Counters::* counter, const std::function<void()>& action) {
  const Counters* counters = reinterpret_cast<decltype(&emulator::lt_emulator_counters)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "lt_emulator_counters"))();
  const std::int64_t before = counters->*counter;
  action();
  return counters->*counter - before;
}

/// Runs `body` in a new process with one more variable. What it prints must have `wanted` in it.
void expect_in_new_process(const char* variable, const std::string& value,
                           const std::function<void()>& body, const std::string& wanted) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const char* old = std::getenv(variable);
  const std::optional<std::string> before =
      old != nullptr ? std::optional<std::string>(old) : std::nullopt;
  setenv(variable, value.c_str(), 1);
  const auto run = [&] {
    try {
      body();
    } catch (const Error& error) {
      std::cerr << error.what();
    }
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), testing::HasSubstr(wanted));
  before ? setenv(variable, before->c_str(), 1) : unsetenv(variable);
}

TEST(Cuda, SaysThatThereIsNoGpu) {
  expect_in_new_process("CUDA_VISIBLE_DEVICES", "", tested_device, "installed, but finds no GPU");
}

TEST(Cuda, SaysThatTheDriverIsMissing) {
  // The loader gives up at a file that is no library, and so misses any real driver.
  const std::filesystem::path folder = std::filesystem::temp_directory_path() / "lt-no-cuda-driver";
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "libcuda.so.1").put('\n');
  expect_in_new_process("LD_LIBRARY_PATH", folder, tested_device,
                        "NVIDIA's driver is not installed");
  std::filesystem::remove_all(folder);
}

TEST(Cuda, KeepsItsKernelsOnDisk) {
  // A new process runs this test from its start, and must arrive at the same folder.
  const test_files::ScratchFolder scratch;
  setenv("LT_TEST_FOLDER", scratch.path().c_str(), /*replace=*/0);
  const std::string folder = std::getenv("LT_TEST_FOLDER");
  const auto count_compiles = [&] {
    std::cerr << emulated(&Counters::compiles, [] { eval(on_device(floats({1, 2})) + 1); })
              << " compiled";
    std::filesystem::remove(scratch.path());
  };
  expect_in_new_process("LT_CUDA_CACHE", folder, count_compiles, "1 compiled");
  expect_in_new_process("LT_CUDA_CACHE", folder, count_compiles, "0 compiled");
}

Tensor layers(const Tensor& x, const Tensor& weight) {
  Tensor y = x;
  for (int i = 0; i < 14; ++i) y = softmax(matmul(y, weight), -1) + x;
  return y;
}

TEST(Cuda, ReplaysARepeatedCallAsGraphs) {
  Random random(1);
  const Tensor weight = random_tensor(random, {130, 130});
  const Function function = compile([&](const Tensor& x) { return layers(x, weight); },
                                    {{f32, {Dim::up_to(130), 130}}}, {.device = tested_device()});
  const auto check = [&](std::int64_t rows) {
    const Tensor x = random_tensor(random, {rows, 130});
    EXPECT_TRUE(matches(function({x}).at(0).to(Device()), layers(x, weight), 1e-3));
  };
  for (const std::int64_t rows : {3, 128}) {  // The second goes through cuBLASLt.
    for (int i = 0; i < 3; ++i) check(rows);
    std::int64_t graphs = 0;
    EXPECT_EQ(emulated(&Counters::kernel_launches,
                       [&] { graphs = emulated(&Counters::graph_launches, [&] { check(rows); }); }),
              0);
    EXPECT_GT(graphs, 0);
  }
  EXPECT_EQ(emulated(&Counters::graph_launches, [&] { check(4); }), 0);
}

TEST(Cuda, SharesItsBatchesBetweenThreads) {
  Random random(2);
  const Tensor weight = random_tensor(random, {8, 8});
  const Function function = compile([&](const Tensor& x) { return layers(x, weight); },
                                    {{f32, {2, 8}}}, {.device = tested_device()});
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&, x = random_tensor(random, {2, 8})] {
      const Tensor wanted = layers(x, weight);
      for (int i = 0; i < 10; ++i)
        EXPECT_TRUE(matches(function({x}).at(0).to(Device()), wanted, 1e-4));
    });
  }
}

TEST(Cuda, RoundsForTheTensorCoresOnlyAsThePrecisionAllows) {
  // Half of each sum's terms need 13 bits, which only f32 has, and half need 9, which bf16 lacks.
  const Tensor x = cat({full({128, 64}, 1 + 0x1p-13), full({128, 64}, 1 + 0x1p-9)}, 1);
  const auto excess = [&](Precision precision, DType weight_type) {
    const Function function =
        compile([](const Tensor& a, const Tensor& b) { return matmul(a, b.to(f32)); },
                {{f32, {128, 128}}, {weight_type, {128, 128}}},
                {.device = tested_device(), .precision = precision});
    return values(function({x, ones({128, 128}, weight_type)}).at(0)).at(0) - 128;
  };
  EXPECT_EQ(emulated(&Counters::products,
                     [&] {
                       EXPECT_EQ(excess(Precision::full, f32), 0x1p-3 + 0x1p-7);
                       EXPECT_EQ(excess(Precision::relaxed, f32), 0x1p-3);
                       EXPECT_EQ(excess(Precision::bf16, f32), 0);
                       EXPECT_EQ(excess(Precision::bf16, bf16), 0);
                     }),
            4);
  EXPECT_EQ(excess(Precision::full, bf16), 0x1p-3 + 0x1p-7);
}

TEST(Cuda, GivesTheLibraryEveryLayout) {
  Random random(3);
  const Tensor flat = random_tensor(random, {80000});
  for (const std::int64_t offset : {0, 1}) {
    for (const int transposes : {0, 1, 2, 3}) {
      const auto product = [&](const Tensor& t) {
        const auto matrices = [&](std::int64_t rows, std::int64_t columns, bool transposed) {
          if (transposed) std::swap(rows, columns);
          const Tensor x =
              t.as_strided({2, rows, columns}, {20000 * offset, columns + offset, 1}, offset);
          return transposed ? x.transpose(1, 2) : x;
        };
        return matmul(matrices(129, 131, transposes % 2 == 1), matrices(131, 133, transposes >= 2));
      };
      EXPECT_EQ(emulated(&Counters::products, [&] { EXPECT_TRUE(agrees(product, flat, 1e-4)); }),
                1);
    }
  }
}

}  // namespace
}  // namespace lt::test
