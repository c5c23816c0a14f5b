// Where tensors are, when they move, and how often the host waits.

#include <cstdint>
#include <future>
#include <vector>

#include "device/drivers.h"
#include "io/scratch_files.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;
using testing::ElementsAre;

class Placement : public testing::Test {
 protected:
  std::int64_t waits_of(const Function::Body& body) const {
    const Function function = compile(body, {{f32, {Dim::up_to(8)}}}, {.device = device});
    const Tensor x = on(device, floats({1, -2, 3}));
    const std::int64_t before = mock->synchronize.count;
    const std::int64_t reported = counted(&Metrics::host_syncs, [&] { function({x}); });
    EXPECT_EQ(reported, mock->synchronize.count - before);
    return mock->synchronize.count - before;
  }

  Mock mock;
  Device device = mock.load();
  Random random{1};
};

TEST_F(Placement, AMoveIsLazyAndMakesACopy) {
  const Tensor here = floats({1, 2});
  const Tensor there = here.to(device);
  EXPECT_EQ(here.device(), Device());
  EXPECT_EQ((there + 1).device(), device);
  EXPECT_EQ(mock->upload.count, 0);
  here.add_(10);
  EXPECT_THAT(values(there * 2), ElementsAre(2, 4));
  EXPECT_EQ(mock->upload.count, 1);
  EXPECT_EQ(mock->launch.count, 1);
}

TEST_F(Placement, AFunctionTakesArgumentsFromAnyDevice) {
  const auto body = [](const Tensor& a, const Tensor& b, const Tensor& c) { return a * b + c; };
  const std::vector<Spec> specs(3, Spec{f32, {2}});
  const std::vector<Tensor> arguments = {floats({1, 2}), floats({3, 4}).to(sample_device()),
                                         floats({5, 6}).to(device)};
  for (const Device& target : {Device(), device}) {
    const Tensor y = compile(body, specs, {.device = target})(arguments).at(0);
    EXPECT_EQ(y.device(), target);
    EXPECT_THAT(values(y), ElementsAre(8, 14));
  }
}

TEST_F(Placement, WeightsAreUploadedOnce) {
  const Tensor weight = random_tensor(random, {32, 32});
  const auto body = [&](const Tensor& x) { return linear(relu(linear(x, weight)), weight); };
  const Function function = compile(body, {{f32, {Dim::up_to(4), 32}}}, {.device = device});
  for (const std::int64_t rows : {1, 2, 3}) {
    const Tensor x = random_tensor(random, {rows, 32});
    EXPECT_TRUE(matches(function({x}).at(0).to(Device()), body(x), 1e-4));
  }
  EXPECT_EQ(mock->uploaded_bytes, (32 + 1 + 2 + 3) * 32 * sizeof(float));
}

TEST_F(Placement, ACallWaitsOnceAtItsEnd) {
  EXPECT_EQ(waits_of([](const std::vector<Tensor>& in) {
              const Tensor whole = in[0].to(i32);
              const Tensor checked = div(whole + 1, whole, Rounding::trunc);
              return std::vector{softmax(matmul(outer(in[0], in[0]), in[0]), 0), checked};
            }),
            1);
}

TEST_F(Placement, ACallWaitsOnceMoreForEachSizeThatDependsOnData) {
  // The sample device cannot count, so the wait for a size is that for the download of its mask.
  const auto places = [](const Tensor& x) { return nonzero(x > 0).to(f32); };
  const auto one = [&](const std::vector<Tensor>& in) { return std::vector{places(in[0])}; };
  EXPECT_EQ(waits_of(one), 2);
}

TEST_F(Placement, OfTwoFailuresTheEarlierIsReportedAlthoughTheDeviceHoldsIt) {
  const Tensor there = on(device, zeros({2}, i32));
  const Tensor first = remainder(there, there);
  const Tensor second = index_select(ones({2}), 0, longs({7}));
  EXPECT_THAT([&] { eval(first, second); }, throws(ErrorKind::value, "divided by zero"));
}

TEST_F(Placement, AStridedArgumentThatTheDeviceCannotCopyCountsItsTransfers) {
  const Function function =
      compile([](const Tensor& x) { return x; }, {{i64, {2, 2}}}, {.device = device});
  const Tensor x = on(device, arange(0, 4).view({2, 2})).transpose(0, 1);
  EXPECT_EQ(counted(&Metrics::transfers, [&] { EXPECT_EQ(function({x})[0].device(), device); }), 2);
  EXPECT_THAT(values(function({x})[0]), ElementsAre(0, 2, 1, 3));
}

TEST_F(Placement, WritesReachViewsOnTheDevice) {
  const Tensor x = on(device, arange(0, 6).to(f32).view({2, 3}));
  const Tensor column = x.select(1, 1);
  const Tensor before = column * 1;
  const std::int64_t fallbacks = counted(&Metrics::fallbacks, [&] {
    column.mul_(10);
    x[0].copy_(floats({7, 8, 9}));
    eval(x);
  });
  EXPECT_EQ(fallbacks, 0);
  EXPECT_EQ(x.device(), device);
  EXPECT_THAT(values(x), ElementsAre(7, 8, 9, 3, 40, 5));
  EXPECT_THAT(values(column), ElementsAre(8, 40));
  EXPECT_THAT(values(before), ElementsAre(1, 4));
}

TEST_F(Placement, AFunctionWritesToItsArgumentsWhereverTheyAre) {
  const Function bump =
      compile([](const Tensor& x) { x[1].add_(x[0]); }, {{f32, {2}}}, {.device = device});
  for (const Device& home : {device, Device(), sample_device()}) {
    const Tensor x = on(home, floats({1, 2, 3, 4}));
    bump({x.slice(0, 1, {}, 2)});
    EXPECT_EQ(x.device(), home);
    EXPECT_THAT(values(x), ElementsAre(1, 2, 3, 6)) << home.name();
  }
}

TEST_F(Placement, ACheckOnTheDeviceNamesItsOperatorAndIsForgottenAfterwards) {
  const auto body = [](const Tensor& x) { return remainder(7, x); };
  const Function function = compile(body, {{i32, {2}}}, {.device = device, .strict = true});
  EXPECT_THAT([&] { function({longs({2, 0}).to(i32)}); },
              throws(ErrorKind::value, "remainder", "placement_test.cpp"));
  EXPECT_THAT(values(function({longs({2, 4}).to(i32)}).at(0)), ElementsAre(1, 3));
}

TEST_F(Placement, LongSumsStayAccurate) {
  const Tensor x = on(device, full({1 << 21}, 0.1, f32));
  EXPECT_FLOAT_EQ(sum(x).item<float>(), 0.1F * (1 << 21));
  EXPECT_FLOAT_EQ(matmul(x, x).item<float>(), 0.1F * 0.1F * (1 << 21));
}

TEST_F(Placement, ThreadsShareAFunctionAndADevice) {
  const Tensor weight = random_tensor(random, {8, 8});
  const auto body = [&](const Tensor& x) { return cumsum(softmax(matmul(x, weight), 1), 1) * x; };
  const Function function = compile(body, {{f32, {Dim::up_to(64), 8}}}, {.device = device});
  const std::int64_t buffers = mock->live_buffers;
  const auto work = [&](int seed) {
    Random own(seed);
    for (int i = 0; i < 50; ++i) {
      const Tensor x = random_tensor(own, {between(own, 1, 64), 8});
      const Tensor y = function({x}).at(0) + x.to(device);
      EXPECT_TRUE(matches(y.to(Device()), body(x) + x, 1e-5));
    }
  };
  std::vector<std::future<void>> threads(4);
  for (int i = 0; i < 4; ++i) threads[i] = std::async(std::launch::async, work, i);
  for (std::future<void>& thread : threads) thread.get();
  EXPECT_EQ(mock->live_buffers, buffers);
}

TEST_F(Placement, ATensorIsSavedFromItsDevice) {
  const test_files::ScratchFolder folder;
  const Tensor x = random_tensor(random, {3, 4});
  save(folder.path() / "x.safetensors", {{"x", (x.to(device) * 2).transpose(0, 1)}});
  EXPECT_TRUE(matches(load(folder.path() / "x.safetensors").at("x"), x.transpose(0, 1) * 2));
}

}  // namespace
}  // namespace lt::test
