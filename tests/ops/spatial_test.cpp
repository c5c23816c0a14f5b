#include <array>
#include <cmath>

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

TEST(Convolution, OfAMaskIsExactAtTheDefaultPrecision) {
  const Tensor mask = (rand({1, 1, 28, 28}, f32, Generator(1)) > 0.9).to(f32);
  const Tensor x = mask.expand({1, 32, 28, 28});
  const Tensor filters = ones({32, 32, 3, 3});
  const auto body = [&](const Tensor& y) { return conv2d(y, filters, {}, 1, 1); };
  const Tensor counts = (round(avg_pool2d(mask, 3, 1, 1) * 9) * 32).expand(x.shape());
  EXPECT_TRUE(matches(compile(body, {{f32, x.shape()}})({x})[0], counts));

  const Function relaxed = compile(body, {{f32, x.shape()}}, {.precision = Precision::relaxed});
  EXPECT_FALSE(matches(relaxed({x})[0], counts));
  EXPECT_TRUE(matches(relaxed({x})[0], counts, 1e-3));
  const Function outer = compile([&](const Tensor& y) { return relaxed({y}); }, relaxed.inputs());
  EXPECT_TRUE(matches(outer({x})[0], counts));
}

TEST(Convolution, OfIntegersIsExactAndWraps) {
  for (const DType type : {i16, i32, i64}) {
    const Tensor x = randint(INT64_MIN / 4, INT64_MAX / 4, {1, 5, 9}, i64, Generator(1)).to(type);
    const Tensor w = (x.narrow(2, 1, 3).expand({2, 5, 3}).to(i64) * 12345 + 1).to(type);
    const Tensor terms = x.to(i64).unfold(2, 3, 1) * w.to(i64).unsqueeze(2);
    EXPECT_TRUE(matches(conv1d(x, w)[0], terms.sum({1, 3}).to(type))) << type;
  }
}

/// With frozen 3 by 3 filters and enough channels, a relaxed function uses Winograd's method.
Tensor compiled_convolution(const Tensor& x, const Tensor& filters, int padding, int threads) {
  const auto body = [&](const Tensor& y) {
    return conv2d(y.transpose(2, 3), filters, {}, 1, padding);
  };
  return compile(body, {{f32, x.shape()}},
                 {.threads = threads, .precision = Precision::relaxed})({x})[0];
}

TEST(Winograd, AgreesWithDoublePrecisionAndHasOneResultOnAnyThreads) {
  Random random(4);
  for (const auto [batch, in, out, height, width, padding] : {std::array{1, 32, 32, 7, 7, 1},
                                                              {2, 33, 70, 17, 14, 1},
                                                              {1, 400, 40, 9, 30, 0},
                                                              {1, 32, 35, 41, 37, 2},
                                                              {0, 32, 32, 8, 8, 1}}) {
    const Tensor x = random_tensor(random, {batch, in, width, height});
    const Tensor filters = random_tensor(random, {out, in, 3, 3}) / std::sqrt(9 * in);
    const Tensor got = compiled_convolution(x, filters, padding, 1);
    EXPECT_TRUE(matches(
        got, conv2d(x.transpose(2, 3).to(f64), filters.to(f64), {}, 1, padding).to(f32), 3e-5))
        << in << " to " << out;
    EXPECT_TRUE(matches(compiled_convolution(x, filters, padding, 3), got));
  }
}

TEST(Winograd, LeavesWhatIsNotFiniteOrIsHugeToTheDirectMethod) {
  Random random(5);
  for (const float wild : {INFINITY, NAN, 1e30F}) {
    for (const bool in_filters : {false, true}) {
      const Tensor x = random_tensor(random, {1, 32, 16, 16});
      const Tensor filters = random_tensor(random, {32, 32, 3, 3});
      (in_filters ? filters : x)[0][5][2][1].fill_(wild);
      EXPECT_TRUE(matches(compiled_convolution(x, filters, 1, 2),
                          conv2d(x.transpose(2, 3), filters, {}, 1, 1)));
    }
  }
}

}  // namespace
}  // namespace lt::test
