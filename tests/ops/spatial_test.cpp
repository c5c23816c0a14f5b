#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Tensor image() { return arange(0.0, 12.0).reshape({1, 1, 3, 4}); }

TEST(Convolution, MatchesASumOverWindows) {
  Random random(1);
  const Tensor x = random_tensor(random, {2, 6, 9, 11});
  const Tensor w = random_tensor(random, {4, 3, 3, 2});
  const Tensor b = random_tensor(random, {4});
  const Tensor windows = pad(x, {0, 0, 1, 1}).unfold(2, 3, 2).unfold(3, 2, 1).unflatten(1, {2, 3});
  const Tensor want =
      einsum({windows, w.unflatten(0, {2, 2})}, "ngchwij, gocij -> ngohw").flatten(1, 2) +
      b.view({4, 1, 1});
  EXPECT_TRUE(matches(conv2d(x, w, b, {2, 1}, {1, 0}, 1, 2), want, 1e-5));
  EXPECT_THAT(
      values(conv1d(arange(0, 5).view({1, 5}), longs({1, 10}).view({1, 1, 2}), {}, 1, 0, 3)),
      ElementsAre(30, 41));
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { conv2d(x, w); }),
              HasSubstr("channels must match the weight, but got f32[2, 6, 9, 11]"));
}

TEST(Pooling, HandlesEdges) {
  EXPECT_THAT(values(max_pool2d(-image(), 3, 2, 1)), ElementsAre(0, -1, -4, -5));
  EXPECT_THAT(values(max_pool2d(image(), 2, {}, 0, 1, /*ceil_mode=*/true)),
              ElementsAre(5, 7, 9, 11));
  EXPECT_THAT(values(avg_pool2d(image(), {2, 4}, {}, {1, 0})), ElementsAre(0.75, 7.5));
  EXPECT_THAT(values(avg_pool2d(image(), {2, 4}, {}, {1, 0}, false, /*count_include_pad=*/false)),
              ElementsAre(1.5, 7.5));
  EXPECT_THAT(values(avg_pool2d(arange(0.0, 20.0).view({1, 1, 20}), {1, 10})),
              ElementsAre(4.5, 14.5));
  EXPECT_THAT(values(adaptive_avg_pool2d(image(), {2, 1})), ElementsAre(3.5, 7.5));
}

TEST(Interpolate, PicksOrBlends) {
  EXPECT_THAT(values(interpolate(image(), {1, 6})), ElementsAre(0, 0, 1, 2, 2, 3));
  EXPECT_THAT(values(interpolate(image(), {1, 2}, Interpolation::bilinear)), ElementsAre(4.5, 6.5));
  EXPECT_THAT(values(interpolate(image(), {2, 3}, Interpolation::bilinear, true)),
              ElementsAre(0, 1.5, 3, 8, 9.5, 11));
}

}  // namespace
}  // namespace lt::test
