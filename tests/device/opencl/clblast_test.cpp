// Products under the parameters that CLBlast has for real GPUs. Each set of them is a program for
// PoCL to compile, so there are few.

#include <clblast.h>

#include <array>
#include <span>
#include <utility>

#include "device/opencl/imitation.h"
#include "device/opencl/support.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using Parameters = std::unordered_map<std::string, std::size_t>;

void override_parameters(const std::string& kernel, DType type, const Parameters& parameters) {
  const auto precision = type == f32 ? clblast::Precision::kSingle : clblast::Precision::kDouble;
  std::array<cl_platform_id, 16> platforms{};
  cl_uint count = 0;
  clGetPlatformIDs(platforms.size(), platforms.data(), &count);
  for (cl_platform_id platform : std::span(platforms).first(count)) {
    cl_device_id device = nullptr;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS) continue;
    EXPECT_EQ(clblast::OverrideParameters(device, kernel, precision, parameters),
              clblast::StatusCode::kSuccess);
  }
}

/// Sends every product that CLBlast gets to its indirect kernel, as on Mali and Intel GPUs. The
/// variant GEMMK=1 multiplies row-major matrices in place if they need no padding.
void tune_like_a_gpu(DType type, std::size_t gemmk, std::size_t tile_m, std::size_t tile_n) {
  override_parameters("GemmRoutine", type, {{"XGEMM_MIN_INDIRECT_SIZE", 128}});
  override_parameters("Xgemm", type,
                      {{"GEMMK", gemmk},
                       {"KREG", gemmk + 1},
                       {"KWG", gemmk == 1 ? 1 : 16},
                       {"KWI", 1},
                       {"MDIMA", 4},
                       {"MDIMC", 4},
                       {"MWG", tile_m},
                       {"NDIMB", 8},
                       {"NDIMC", 8},
                       {"NWG", tile_n},
                       {"SA", 0},
                       {"SB", 0},
                       {"STRM", 0},
                       {"STRN", 0},
                       {"VWM", 2},
                       {"VWN", 2}});
}

/// Where a batch of two matrices lies in a flat tensor.
struct Layout {
  Tensor of(const Tensor& flat, std::int64_t rows, std::int64_t columns, bool transposed) const {
    if (transposed) std::swap(rows, columns);
    const std::int64_t leading = columns + row_gap;
    const Tensor x =
        flat.as_strided({2, rows, columns}, {steps * rows * leading, leading, 1}, offset);
    return transposed ? x.transpose(1, 2) : x;
  }

  std::int64_t offset = 0;
  std::int64_t steps = 1;  ///< The batch stride, in matrices.
  std::int64_t row_gap = 0;
};

using Sizes = std::array<std::int64_t, 3>;  // m, n and k.
constexpr Sizes kWholeTiles = {128, 144, 128};
constexpr Sizes kPadded = {131, 141, 129};

void check_every_layout(DType type, const Sizes& sizes, bool a_transposed, bool b_transposed) {
  Random random(1);
  const Tensor flat = random_tensor(random, {100000}, type);
  const std::vector<Layout> layouts = {
      {}, {.offset = 129}, {.steps = 2}, {.steps = 0}, {.offset = 7, .steps = 2, .row_gap = 3}};
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    for (std::size_t j = 0; j < layouts.size(); ++j) {
      const auto product = [&](const Tensor& x) {
        const auto [m, n, k] = sizes;
        return matmul(layouts[i].of(x, m, k, a_transposed), layouts[j].of(x, k, n, b_transposed));
      };
      EXPECT_TRUE(agrees(product, flat, type == f32 ? 1e-4 : 1e-12))
          << "layouts " << i << " and " << j << ", transposed " << a_transposed << b_transposed;
    }
  }
}

void check_indirect_batches(DType type, std::size_t gemmk) {
  tune_like_a_gpu(type, gemmk, 16, 16);
  for (const Sizes& sizes : {kWholeTiles, kPadded}) {
    for (const bool a_transposed : {false, true}) {
      for (const bool b_transposed : {false, true})
        check_every_layout(type, sizes, a_transposed, b_transposed);
    }
  }
  EXPECT_GE(imitation().launches["Xgemm"], 200);
  EXPECT_EQ(imitation().launches["run"], 0);
}

TEST(OpenClBlas, MultipliesBatchesOfEveryLayoutIndirectlyInF32) {
  in_new_process([] { check_indirect_batches(f32, 0); });
}

TEST(OpenClBlas, MultipliesBatchesOfEveryLayoutIndirectlyInF64) {
  in_new_process([] { check_indirect_batches(f64, 1); });
}

TEST(OpenClBlas, MultipliesBatchesOfEveryLayoutDirectly) {
  in_new_process([] {
    check_every_layout(f32, kPadded, false, true);  // Each pair of transposes is another kernel.
    EXPECT_EQ(imitation().launches["run"], 0);
  });
}

TEST(OpenClBlas, AvoidsTheKernelThatOverrunsOnSkylake) {
  in_new_process([] {
    tune_like_a_gpu(f32, 1, 32, 64);
    Random random(2);
    for (const Shape& shape : std::vector<Shape>{{256, 256}, {2, 130, 140}})
      EXPECT_TRUE(agrees(gram, random_tensor(random, shape), 1e-4));
  });
}

TEST(OpenClBlas, CutsAProductWhosePaddedCopiesWouldNotFit) {
  in_new_process([] {
    imitation().most_buffer_bytes = 2 << 20;
    tune_like_a_gpu(f32, 0, 16, 16);
    Random random(3);
    const Tensor flat = random_tensor(random, {500000});
    for (const auto [batch, m, n, k] : std::vector<std::array<std::int64_t, 4>>{
             {1, 3001, 130, 150}, {1, 130, 3001, 150}, {1, 130, 150, 3001}, {25, 130, 130, 130}}) {
      const auto product = [&](const Tensor& x) {
        return matmul(x.narrow(0, 1, batch * m * k).view({batch, m, k}),
                      x.narrow(0, 2, batch * n * k).view({batch, n, k}).transpose(1, 2));
      };
      imitation().launches.clear();
      EXPECT_TRUE(agrees(product, flat, 1e-3));
      EXPECT_GT(imitation().launches["Xgemm"], 1);
      EXPECT_EQ(imitation().launches["run"], 0);
    }
    EXPECT_EQ(imitation().refusals, 0);
  });
}

TEST(OpenClBlas, GivesWayForGoodWhenTheDeviceRefusesItsKernel) {
  in_new_process([] {
    imitation().group_limit = [](const std::string& name, int) {
      return name == "Xgemm" ? 16 : 256;
    };
    tune_like_a_gpu(f32, 0, 16, 16);
    Random random(4);
    testing::internal::CaptureStderr();  // CLBlast reports the refusal.
    for (int i = 0; i < 2; ++i) EXPECT_TRUE(agrees(gram, random_tensor(random, {130, 140}), 1e-4));
    testing::internal::GetCapturedStderr();
    EXPECT_EQ(imitation().refusals, 1);
  });
}

}  // namespace
}  // namespace lt::test
