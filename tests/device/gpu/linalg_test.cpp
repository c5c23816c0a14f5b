#include <limits>

#include "device/gpu/support.h"

namespace lt::test {
namespace {

Tensors decomposed(const Tensors& t) {
  const auto [u, s, vh] = linalg::svd(t[0], /*full_matrices=*/false);
  return {u, s, vh};
}

Tensors diagonalized(const Tensors& t) {
  const auto [eigenvalues, eigenvectors] = linalg::eigh(t[0]);
  return {eigenvalues, eigenvectors};
}

TEST_F(Gpu, DecomposesWithTheOrderAndSignsOfTheCpu) {
  Random random(20);
  for (const Shape& shape : std::vector<Shape>{{70, 9, 9}, {3, 2, 1}, {3, 5, 12}, {2, 130, 33}})
    EXPECT_TRUE(all_agree(decomposed, {random_tensor(random, shape, f64)}, 1e-9)) << shape;
  for (const Shape& shape : std::vector<Shape>{{70, 9, 9}, {1, 1}, {2, 64, 64}})
    EXPECT_TRUE(all_agree(diagonalized, {random_tensor(random, shape, f64)}, 1e-9)) << shape;
}

/// Holds the factors to their definition, which says all that there is to say without a full rank.
void check_square_factors(const Tensor& x) {
  Tensors factors;
  const auto run = [&] {
    const auto [u, s, vh] = linalg::svd(on_device(x));
    for (const Tensor& factor : {u, s, vh}) factors.push_back(factor.to(Device()).to(f64));
    eval(factors);
  };
  EXPECT_EQ(counted(&Metrics::fallbacks, run), 0);
  const std::int64_t k = factors[1].size(-1);
  const Tensor scale = amax(abs(x.to(f64))) + 1e-300;
  const Tensor product =
      matmul(factors[0].narrow(-1, 0, k) * factors[1].unsqueeze(-2), factors[2].narrow(-2, 0, k));
  EXPECT_TRUE(matches(product / scale, x.to(f64) / scale, 1e-5)) << x.shape();
  EXPECT_TRUE(matches(factors[1] / scale, linalg::svdvals(x.to(f64)) / scale, 1e-5)) << x.shape();
  for (const Tensor& factor : {factors[0], factors[2]})
    EXPECT_TRUE(matches(gram(factor), eye(factor.size(-1)).to(f64).expand(factor.shape()), 1e-5))
        << x.shape();
}

TEST_F(Gpu, CompletesTheFactorsOfAnyRankAndScale) {
  Random random(21);
  for (const Shape& shape : std::vector<Shape>{{4, 8, 9}, {4, 9, 9}, {2, 100, 9}}) {
    const Tensor x = random_tensor(random, shape);
    for (const Tensor& hard :
         {x, x * 0, x * 0 + 1, x * 1e37 / 8, x * 1e-36, triu(x, 3), x * (x > 1.5)})
      check_square_factors(hard);
  }
}

TEST_F(Gpu, KeepsEachMatrixApartFromItsBatch) {
  Random random(22);
  const Tensor x = random_tensor(random, {40, 9, 9});
  x.select(0, 2).select(0, 4).fill_(std::numeric_limits<float>::infinity());
  for (const auto solve : {decomposed, diagonalized}) {
    const Tensors all = solve({on_device(x)});
    const Tensors alone = solve({on_device(x.select(0, 3))});
    for (std::size_t i = 0; i < all.size(); ++i) {
      EXPECT_TRUE(matches(all[i].select(0, 3).to(Device()), alone[i].to(Device())));
      EXPECT_TRUE(lt::all(isnan(all[i].select(0, 2))).item<bool>());
    }
  }
}

TEST_F(Gpu, TrainsThroughAnSvdWithoutFallingBack) {
  const auto step = [](const Tensor& weights, const Tensor& rows) {
    const auto loss = [&](const Tensor& w) {
      const Tensor moments = gram(rows.transpose(-1, -2) * sigmoid(w));
      return mean(abs(linalg::svd(moments).vh.select(-2, -1) - 0.3));
    };
    const auto [value, gradients] = value_and_grad(loss, {weights});
    return Tensors{value, weights - 0.1 * gradients[0]};
  };
  EXPECT_THAT(
      examine(step, {{f32, {30}}, {f32, {Dim::up_to(64), 30, 9}}}, tested_device()).fallbacks,
      testing::IsEmpty());
  Random random(23);
  EXPECT_TRUE(all_agree([&](const Tensors& t) { return step(t[0], t[1]); },
                        {random_tensor(random, {30}), random_tensor(random, {5, 30, 9})}, 1e-4));
}

TEST_F(Gpu, LeavesLargeMatricesToTheCpu) {
  const Examination report = examine([](const Tensor& x) { return linalg::svdvals(x); },
                                     {{f32, {65, 65}}}, tested_device());
  ASSERT_EQ(report.fallbacks.size(), 1);
  EXPECT_THAT(report.fallbacks[0].reason, testing::HasSubstr("64 by 256"));
}

}  // namespace
}  // namespace lt::test
