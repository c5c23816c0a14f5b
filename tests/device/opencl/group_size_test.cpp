// Devices and kernels that allow fewer than 256 work-items in a group.

#include <cstdlib>

#include "device/opencl/imitation.h"
#include "device/opencl/support.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

/// Reaches every kernel, with rows inside one group and across several.
void check_all_kernels() {
  Random random(1);
  for (const Shape& shape : std::vector<Shape>{{37, 300}, {2, 40001}, {40001, 3}}) {
    const Tensor x = random_tensor(random, shape);
    for (const int dim : {0, 1})
      EXPECT_TRUE(agrees([&](const Tensor& t) { return log_softmax(t, dim); }, x, 1e-5));
  }
  EXPECT_TRUE(agrees(gram, random_tensor(random, {2, 130, 140}), 1e-4));

  const Tensor x = abs(random_tensor(random, {5000}, i64));
  EXPECT_TRUE(agrees([](const Tensor& t) { return cumsum(t, 0); }, x));
  EXPECT_TRUE(agrees([](const Tensor& t) { return nonzero(t); }, x > 50));
  EXPECT_TRUE(agrees([](const Tensor& t) { return bincount(t); }, x));
  EXPECT_TRUE(agrees([](const Tensor& t) { return scatter_add(t, 0, t, t); }, x));
  EXPECT_TRUE(agrees([](const Tensor& t) { return searchsorted(t, t); }, cumsum(x, 0)));
  EXPECT_TRUE(agrees([](const Tensor& t) { return unique(t * 50 + t.flip(0)).inverse; }, x));

  const Tensor small = random_tensor(random, {2, 1, 35, 20});
  EXPECT_TRUE(agrees([](const Tensor& t) { return linalg::svdvals(t); }, small, 1e-5));
  EXPECT_TRUE(agrees([](const Tensor& t) { return attention(t, t, t); }, small, 1e-5));
  EXPECT_TRUE(
      agrees([](const Tensor& t) { return gram(t.flatten().view({2, 700})); }, small, 1e-4));
  EXPECT_EQ(imitation().refusals, 0);
}

TEST(OpenClGroups, FitASmallDevice) {
  in_new_process([] {
    setenv("POCL_MAX_WORK_GROUP_SIZE", "12", 1);
    check_all_kernels();
  });
}

TEST(OpenClGroups, FitEachKernel) {
  in_new_process([] {
    // Kernels that work together, as the stages of a loop do, get different limits.
    imitation().group_limit = [](const std::string&, int parameters) {
      return 6 << parameters % 4;
    };
    check_all_kernels();
  });
}

}  // namespace
}  // namespace lt::test
