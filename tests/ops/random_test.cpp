#include <cmath>
#include <numbers>

#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(RandomTensors, HaveTheirDistributions) {
  const Generator generator(1);
  const Tensor u = rand({100000}, f32, generator);
  EXPECT_NEAR(mean(u).item<double>(), 0.5, 0.004);
  EXPECT_NEAR(mean((u.slice(0, 1) - 0.5) * (u.slice(0, 0, -1) - 0.5)).item<double>(), 0, 0.001);
  EXPECT_LT(amax(rand({100000}, bf16, generator)).item<double>(), 1);
  const Tensor z = randn({100000}, f32, generator);
  EXPECT_NEAR(mean(z).item<double>(), 0, 0.012);
  EXPECT_NEAR(var(z).item<double>(), 1, 0.018);
  EXPECT_NEAR(mean(pow(z, 4)).item<double>(), 3, 0.12);
  for (const double limit : {-3.0, -1.0, -0.1, 0.5, 2.0}) {
    const double share = std::erfc(-limit / std::numbers::sqrt2) / 2;
    EXPECT_NEAR(mean((z < limit).to(f32)).item<double>(), share,
                4 * std::sqrt(share * (1 - share) / 100000));
  }
  EXPECT_THAT(error_from(ErrorKind::value, [] { randint(0, 1000, {1}, bf16); }),
              HasSubstr("every integer"));
  const Tensor dice = randint(-1, 3, {40000}, i64, generator);
  EXPECT_THAT(values(mean(one_hot(dice + 1, 4).to(f32), 0)),
              testing::Each(testing::DoubleNear(0.25, 0.009)));
}

TEST(RandomTensors, DependOnTheOrderOfCallsAlone) {
  manual_seed(3);
  const Tensor first = rand({5000});
  const Tensor second = rand({5000});
  eval(second);
  manual_seed(3);
  EXPECT_TRUE(matches(rand({10000}), cat({first, second})));
  EXPECT_FALSE(allclose(first, second));
}

TEST(RandomTensors, AreNewOnEachCallOfAFunction) {
  const auto noise = [](const Tensor& x) { return x + rand(x.shape()) - rand({1}); };
  const Function f = compile(noise, {{f32, {Dim::up_to(9)}}});
  const Function outer = compile([&](const Tensor& x) { return f({x}); }, {{f32, {4}}});
  const Tensor x = zeros({4});
  manual_seed(4);
  const Tensor calls = cat({f({x})[0], f({x})[0], outer({x})[0]});
  manual_seed(4);
  EXPECT_TRUE(matches(calls, cat({noise(x), noise(x), noise(x)})));
}

TEST(Multinomial, FollowsItsWeightsAndRejectsBadOnes) {
  manual_seed(5);
  const Tensor weights = floats({1, 0, 3, 0});
  const auto shares = [](const Tensor& drawn) {
    return mean(one_hot(drawn.flatten(), 4).to(f32), 0);
  };
  EXPECT_TRUE(
      matches(shares(multinomial(weights, 20000, /*replacement=*/true)), weights / 4, 0.01));
  EXPECT_TRUE(matches(shares(multinomial(weights.expand({20000, 4}), 1)), weights / 4, 0.01));
  EXPECT_THAT(values(multinomial(tensor(std::vector{0.0, 1e-320}), 1)), ElementsAre(1));
  EXPECT_THAT(values(multinomial(tensor(std::vector{1e308, 1e308}), 9, true)),
              testing::Each(testing::Lt(2)));
  EXPECT_THAT(values(sort(multinomial(weights, 2)).values), ElementsAre(0, 2));
  EXPECT_THAT(error_from(ErrorKind::value, [&] { eval(multinomial(weights, 3)); }),
              HasSubstr("multinomial: the weights"));
  EXPECT_THAT(error_from(ErrorKind::value, [] { eval(multinomial(floats({2, -1}), 1, true)); }),
              HasSubstr("not negative"));
}

TEST(Randint, IsUniformOverAVastRange) {
  constexpr std::int64_t kHigh = std::int64_t{3} << 61;
  const Tensor drawn = randint(0, kHigh, {30'000}, i64, Generator(3));
  EXPECT_TRUE(all((drawn >= 0) & (drawn < kHigh)).item<bool>());
  for (const Tensor& thirds : {drawn >> 61, drawn % 3})
    EXPECT_TRUE(matches(bincount(thirds) / 10'000, ones({3}), 0.02));
}

}  // namespace
}  // namespace lt::test
