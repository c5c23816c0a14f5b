#include "device/gpu/support.h"

namespace lt::test {
namespace {

TEST_F(Gpu, WaitsOncePerDataDependentSizeAndOnceAtTheEnd) {
  Random random(1);
  const Tensor weight = random_tensor(random, {4, 4});
  const auto body = [&](const Tensor& x) {
    const Tensor y = matmul(x.index({x.select(1, 0) > 0}), weight);
    return masked_select(y, y > 0);
  };
  const std::vector<Spec> specs = {{f32, {Dim::up_to(64), 4}}};
  EXPECT_THAT(examine(body, specs, tested_device()).fallbacks, testing::IsEmpty());
  const Function function = compile(body, specs, {.device = tested_device()});
  for (const std::int64_t rows : {9, 64}) {
    const Tensor x = random_tensor(random, {rows, 4});
    const Tensor there = on_device(x);
    const Metrics before = metrics();
    const Tensor y = function({there}).at(0);
    EXPECT_EQ(metrics().host_syncs - before.host_syncs, 3);
    EXPECT_EQ(metrics().fallbacks, before.fallbacks);
    EXPECT_EQ(metrics().transfers, before.transfers);
    EXPECT_TRUE(matches(y.to(Device()), body(x), 1e-5));
  }
}

TEST_F(Gpu, ReducesRowsOfEveryProportion) {
  Random random(2);
  for (const Shape& shape : std::vector<Shape>{{700, 3}, {37, 300}, {2, 40001}, {40001, 3}}) {
    const Tensor x = random_tensor(random, shape);
    for (const int dim : {0, 1}) {
      EXPECT_TRUE(agrees([&](const Tensor& t) { return log_softmax(t, dim); }, x, 1e-5));
      EXPECT_TRUE(agrees([&](const Tensor& t) { return amax(t, dim); }, x));
    }
  }
}

TEST_F(Gpu, KeepsALongSumAccurate) {
  const double exact = double{0.1F} * (1 << 21);
  EXPECT_NEAR(values(sum(on_device(full({1 << 21}, 0.1)))).at(0), exact, exact * 2e-6);
}

TEST_F(Gpu, RoundsToHalfTypesAsTheCpuDoes) {
  const Tensor x = floats(float_sweep(1U << 15U));
  for (const DType type : {f16, bf16}) {
    EXPECT_TRUE(agrees([&](const Tensor& t) { return t.to(type); }, x));
    EXPECT_TRUE(agrees([](const Tensor& t) { return t.to(f32); }, x.to(type)));
  }
}

TEST_F(Gpu, TakesMoreNumbersThanAKernelHasParameters) {
  const auto body = [](const Tensor& x) {
    Tensor total = x.narrow(1, 0, 5);
    for (int i = 1; i < 30; ++i) total = total + x.narrow(1, i, 5);
    return total;
  };
  Random random(3);
  EXPECT_TRUE(agrees(body, random_tensor(random, {3, 40}, i32)));
}

TEST_F(Gpu, RunsLargeLoopsUnrolled) {
  Random random(8);
  const Tensors in = {random_tensor(random, {1031, 1021}), random_tensor(random, {1021}),
                      remainder(random_tensor(random, {1031}, i64), 1021)};
  const auto updated = [](const Tensors& t) {
    const Tensor y = t[0] + 1;
    eval(y);
    y.mul_(t[1]).add_(index_select(t[1], 0, t[2]).unsqueeze(1));
    return Tensors{y};
  };
  EXPECT_TRUE(all_agree(updated, in));
  const auto normalized = [](const Tensors& t) {
    return Tensors{layer_norm(t[0] + t[1], {t[0].dim(1)}, t[1], t[1])};
  };
  EXPECT_TRUE(all_agree(normalized, in, 1e-5));
  // The longest rows that fit into registers, and the shortest that do not.
  for (const std::int64_t length : {4096, 4097})
    EXPECT_TRUE(all_agree(
        normalized, {random_tensor(random, {257, length}), random_tensor(random, {length})}, 1e-5));
}

TEST_F(Gpu, ReportsABadIndexInALargeLoop) {
  const Tensor indices = zeros({1 << 20}, i64);
  indices.select(0, -1).fill_(7);
  const auto look_up = [&] { eval(index_select(on_device(ones({7})), 0, on_device(indices))); };
  EXPECT_THAT(error_from(ErrorKind::index, look_up), testing::HasSubstr("7"));
}

}  // namespace
}  // namespace lt::test
