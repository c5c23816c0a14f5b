#include <limits>

#include "device/gpu/support.h"

namespace lt::test {
namespace {

TEST_F(Gpu, ScansAndCompactsAcrossGroups) {
  Random random(4);
  const Tensor x = random_tensor(random, {3, 2, 5000}, i64);
  for (const int dim : {0, 2})
    EXPECT_TRUE(agrees([&](const Tensor& t) { return cumsum(t, dim); }, x));
  EXPECT_TRUE(agrees([](const Tensor& t) { return nonzero(t); }, x > 0));
  EXPECT_TRUE(agrees([](const Tensor& t) { return nonzero_static(t, 20000); }, x > 0));
  EXPECT_TRUE(agrees([](const Tensor& t) { return bincount(t); }, (x * x).flatten()));
}

TEST_F(Gpu, ScattersManyWritesToOnePlace) {
  Random random(5);
  const Tensor x = random_tensor(random, {5000}, i64);
  const auto places = [](const Tensor& t) { return abs(t); };
  const auto target = [](const Tensor& t) { return t.narrow(0, 0, 101); };
  EXPECT_TRUE(agrees([&](const Tensor& t) { return scatter(target(t), 0, places(t), t); }, x));
  EXPECT_TRUE(agrees([&](const Tensor& t) { return scatter_add(target(t), 0, places(t), t); }, x));
}

/// Few distinct values, so that ties abound, with both zeros, both infinities and NaN among them.
Tensor with_ties(Random& random, const Shape& shape, DType type) {
  const Tensor x = random_tensor(random, shape, i32).to(f32);
  if (!is_floating(type)) return x.to(type);
  const float infinity = std::numeric_limits<float>::infinity();
  const Tensor special =
      floats({-0.0F, infinity, -infinity, std::numeric_limits<float>::quiet_NaN(), 1e-40F});
  return where(x > 90, special.index({remainder(x.to(i64), 5)}), x).to(type);
}

TEST_F(Gpu, SortsStablyWithinAndAcrossTiles) {
  Random random(9);
  for (const DType type : {f32, i64}) {
    for (const Shape& shape : std::vector<Shape>{{700, 3}, {5, 1}, {3, 1024}, {2, 1025}, {7001}}) {
      const Tensor x = with_ties(random, shape, type);
      for (const bool descending : {false, true})
        EXPECT_TRUE(agrees([&](const Tensor& t) { return argsort(t, -1, descending); }, x));
      EXPECT_TRUE(agrees([](const Tensor& t) { return argsort(t, 0); }, x));
    }
  }
}

TEST_F(Gpu, FindsTheTopOfLongRows) {
  Random random(10);
  const Tensor x = with_ties(random, {3, 9001}, f32);
  for (const std::int64_t k : {1, 50, 1024, 1500, 9000})
    EXPECT_TRUE(agrees([&](const Tensor& t) { return topk(t, k).indices; }, x));
}

TEST_F(Gpu, FindsDistinctElements) {
  const auto all_of = [](const Tensors& t) {
    const Unique found = unique(t[0]);
    return Tensors{found.values + 0, found.inverse, found.counts};
  };
  Random random(11);
  const Tensor spread = random_tensor(random, {6000}, i64) * (std::int64_t{1} << 40U);
  for (const Tensor& x : {with_ties(random, {50, 100}, f32), random_tensor(random, {5000}), spread,
                          ones({3000}), ones({1}), ones({0})})
    EXPECT_TRUE(all_agree(all_of, {x}, 1e-30));
}

}  // namespace
}  // namespace lt::test
