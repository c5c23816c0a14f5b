// A device with 32-bit indices never cuts off what needs 64.

#include <cstdint>
#include <vector>

#include "device/drivers.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using test_files::throws;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

constexpr std::int64_t two_to_32 = std::int64_t{1} << 32;

std::vector<std::int64_t> integers(const Tensor& x) { return x.to_vector<std::int64_t>(); }

TEST(NarrowIndices, KeepWideValuesInArithmetic) {
  const Tensor x = on(sample_device(), longs({two_to_32 + 1, 1, -two_to_32}));
  EXPECT_THAT(integers(x), ElementsAre(two_to_32 + 1, 1, -two_to_32));
  EXPECT_THAT(integers(x * 3 + 1), ElementsAre(3 * two_to_32 + 4, 4, 1 - 3 * two_to_32));
  EXPECT_THAT(integers(x == 1), ElementsAre(0, 1, 0));
  EXPECT_THAT(integers(flip(x, 0)), ElementsAre(-two_to_32, 1, two_to_32 + 1));
}

TEST(NarrowIndices, KeepWideValuesInCasts) {
  const Device device = sample_device();
  const Tensor wide = on(device, longs({two_to_32}));
  EXPECT_EQ(wide.to(f32).item<float>(), 0x1p32F);
  EXPECT_TRUE(wide.to(boolean).item<bool>());
  EXPECT_EQ(on(device, floats({0x1p40F})).to(i64).to(f32).item<float>(), 0x1p40F);
}

TEST(NarrowIndices, KeepWideValuesThatGrowFromNarrowOnes) {
  const Device device = sample_device();
  const Tensor x = on(device, tensor(std::vector<std::int32_t>(4, 1 << 30)));
  EXPECT_EQ(sum(x).item<std::int64_t>(), two_to_32);
  EXPECT_EQ((x.to(i64) * x).to(f32)[0].item<float>(), 0x1p60F);

  const auto ramp = [](const Tensor& a) { return (arange(0, a.dim(0)) * (1 << 30)).to(f32) + a; };
  const Function function = compile(ramp, {{f32, {Dim::up_to(5)}}}, {.device = device});
  EXPECT_THAT(values(function({zeros({5})}).at(0)), ElementsAre(0, 0x1p30, 0x1p31, 0x3p30, 0x1p32));
}

TEST(NarrowIndices, RefuseAnIndexWhoseLowHalfIsInRange) {
  const Device device = sample_device();
  const Tensor x = on(device, floats({1, 2, 3}));
  const Tensor index = on(device, longs({two_to_32 + 1}));
  const auto refused = throws(ErrorKind::index, "4294967297");
  EXPECT_THAT([&] { eval(index_select(x, 0, index)); }, refused);
  EXPECT_THAT([&] { eval(scatter(x, 0, index, x)); }, refused);
  EXPECT_THAT([&] { eval(dynamic_slice(x, 0, index[0], 1)); }, refused);
  EXPECT_THAT([&] { eval(one_hot(index, 3).to(f32)); }, testing::Throws<Error>());
}

TEST(NarrowIndices, LeaveToTheCpuWhatCouldBeTooLarge) {
  const Device device = sample_device();
  const auto body = [](const Tensor& x) { return x * 2; };
  const auto rows = [](std::int64_t bound) {
    return std::vector<Spec>{{f32, {Dim::up_to(bound), 2}}};
  };
  EXPECT_THAT(examine(body, rows((1 << 30) - 1), device).fallbacks, IsEmpty());
  EXPECT_THAT(examine(body, rows(1 << 30), device).fallbacks, Not(IsEmpty()));

  const Function function = compile(body, rows(two_to_32), {.device = device});
  Tensor y;
  EXPECT_EQ(counted(&Metrics::fallbacks, [&] { y = function({ones({1, 2})}).at(0); }), 1);
  EXPECT_THAT(values(y), ElementsAre(2, 2));
}

TEST(NarrowIndices, GoByTheRealSizeWhereThereIsNoBound) {
  // It reduces n by n elements, which are never stored.
  const auto body = [](const Tensor& x) { return amax(x.expand({x.dim(0), x.dim(0)})); };
  const std::vector<Spec> specs = {{f32, {Dim::any()}}};
  const Device device = sample_device();
  EXPECT_THAT(examine(body, specs, device).fallbacks, IsEmpty());
  const Function function = compile(body, specs, {.device = device});
  const auto fallbacks = [&](std::int64_t size) {
    const Tensor x = arange(0, size).to(f32);
    return counted(&Metrics::fallbacks,
                   [&] { EXPECT_EQ(function({x}).at(0).item<float>(), size - 1); });
  };
  constexpr std::int64_t kRootOfLimit = 46'341;
  EXPECT_EQ(fallbacks(10), 0);
  EXPECT_GT(fallbacks(kRootOfLimit), 0);

  const Function strict = compile(body, specs, {.device = device, .strict = true});
  EXPECT_EQ(strict({ones({10})}).at(0).item<float>(), 1);
  EXPECT_THAT([&] { strict({ones({kRootOfLimit})}); }, throws(ErrorKind::device, "32-bit"));
}

}  // namespace
}  // namespace lt::test
