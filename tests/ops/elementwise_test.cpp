#include <cmath>
#include <limits>
#include <sstream>

#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

TEST(Promotion, FollowsPyTorch) {
  const auto sum_of = [](DType a, DType b) { return (ones({1}, a) + ones({1}, b)).dtype(); };
  EXPECT_EQ(sum_of(u8, i8), i16);
  EXPECT_EQ(sum_of(f16, bf16), f32);
  EXPECT_EQ(sum_of(i64, f16), f16);
  EXPECT_EQ(sum_of(boolean, boolean), boolean);
  EXPECT_EQ((ones({1}, i8) + ones({}, i64)).dtype(), i8);
  EXPECT_EQ((ones({1}, i8) + ones({}, f64)).dtype(), f64);
  EXPECT_EQ((2.5 * ones({1}, i64)).dtype(), f32);
  EXPECT_EQ((ones({1}, boolean) + 1).dtype(), i64);
  EXPECT_EQ((ones({1}, i32) / ones({1}, i32)).dtype(), f32);
}

TEST(Elementwise, EveryTypeHoldsItsValuesAndConvertsToEveryOther) {
  const auto types = {boolean, u8, i8, i16, i32, i64, f16, bf16, f32, f64};
  for (const DType from : types) {
    for (const DType type : types) {
      const double last = from == boolean || type == boolean ? 1 : 100;
      EXPECT_THAT(values(longs({0, 1, 100}).to(from).to(type)), ElementsAre(0, 1, last))
          << from << " to " << type;
    }
  }
}

TEST(Elementwise, EachOperatorRoundsToItsOwnTypeInsideAFusedLoop) {
  EXPECT_THAT(values((full({1}, 200, u8) + 100) / 2), ElementsAre(22));
  EXPECT_THAT(values(full({1}, 2048, f16) + 1 + 1), ElementsAre(2048));
  const Tensor x = floats({1 + 0x1p-12F});
  EXPECT_THAT(values(x * x - (1 + 0x1p-11)), ElementsAre(0));  // A fused multiply-add gives 2^-24.
  EXPECT_TRUE(matches(floats({kInfinity, -1}) * 0, floats({kNan, -0.0F})));
}

TEST(Elementwise, DivisionsRoundAsTheySay) {
  const Tensor x = longs({7, -7, 7, std::numeric_limits<std::int64_t>::min()});
  const Tensor y = longs({2, 2, -2, -1});
  EXPECT_TRUE(matches(div(x, y, Rounding::floor),
                      longs({3, -4, -4, std::numeric_limits<std::int64_t>::min()})));
  EXPECT_THAT(values(div(x, y, Rounding::trunc).slice(0, 0, 3)), ElementsAre(3, -3, -3));
  EXPECT_THAT(values(x % y), ElementsAre(1, 1, -1, 0));
  EXPECT_TRUE(matches(div(floats({1, -1, 5}), floats({0.1F, 4, 0}), Rounding::floor),
                      floats({9, -1, kInfinity})));
}

TEST(Elementwise, ExtremesKeepNan) {
  const Tensor x = floats({kNan, 1, 5});
  EXPECT_TRUE(matches(maximum(x, floats({0, kNan, 2})), floats({kNan, kNan, 5})));
  EXPECT_TRUE(matches(clamp(x, 2, 4), floats({kNan, 2, 4})));
  EXPECT_TRUE(matches(relu(-x), floats({kNan, 0, 0})));
}

TEST(Elementwise, ActivationsMatchTheirFormulas) {
  const Tensor x = arange(-6.0, 6.0, 0.125);
  const auto expect = [&](const Tensor& got, double (*formula)(double)) {
    std::vector<double> want = values(x);
    std::ranges::transform(want, want.begin(), formula);
    EXPECT_TRUE(matches(got, tensor(want).to(f32), 3e-7));
  };
  expect(sigmoid(x), [](double v) { return 1 / (1 + std::exp(-v)); });
  expect(silu(x), [](double v) { return v / (1 + std::exp(-v)); });
  expect(gelu(x), [](double v) { return v * std::erfc(-v * std::sqrt(0.5)) / 2; });
  expect(gelu(x, Approximate::tanh), [](double v) {
    return v * (1 + std::tanh(0.7978845608028654 * (v + 0.044715 * v * v * v))) / 2;
  });
  expect(rsqrt(square(x) + 1) - reciprocal(abs(x) + 1),
         [](double v) { return 1 / std::hypot(v, 1) - 1 / (std::abs(v) + 1); });
}

TEST(Elementwise, PowersShiftsAndSpecialValues) {
  EXPECT_THAT(values(pow(longs({3, -1, 2, 0}), longs({5, -3, -1, 0}))), ElementsAre(243, -1, 0, 1));
  EXPECT_THAT(values(pow(longs({4}), longs({8})) + (longs({1}) << longs({2}))), ElementsAre(65540));
  EXPECT_THAT(values(pow(longs({4}), longs({8}))), ElementsAre(65536));
  EXPECT_THAT(error_from(ErrorKind::value, [] { pow(longs({2}), -1); }),
              HasSubstr("negative powers"));
  EXPECT_THAT(values(full({3}, -96, i8) >> longs({4, 8, -1}).to(i8)), ElementsAre(-6, -1, -1));
  EXPECT_THAT(values(1 << longs({3, 64})), ElementsAre(8, 0));
  EXPECT_THAT(values(fmod(longs({-7}), 2)), ElementsAre(-1));
  const Tensor x = floats({kNan, -kInfinity, -2});
  EXPECT_THAT(values(nan_to_num(x.to(f16), 1)), ElementsAre(1, -65504, -2));
  EXPECT_THAT(values(sign(x) + isinf(x) * 10 + isfinite(x) * 100), ElementsAre(0, 9, 99));
  EXPECT_FALSE(allclose(x, x));
  EXPECT_TRUE(allclose(x, x * 1.000001, 1e-5, 0, /*equal_nan=*/true));
  EXPECT_THAT(values(x.slice(0, 1).clamp_(-5).masked_fill_(x.slice(0, 1) == -2, 4)),
              ElementsAre(-5, 4));
}

TEST(Elementwise, LogicAndBits) {
  const Tensor x = longs({0, 6, 5});
  const Tensor y = longs({0, 0, 3});
  EXPECT_THAT(values(logical_and(x, y) * 4 + logical_or(x, y) * 2 + logical_xor(x, !y)),
              ElementsAre(1, 2, 7));
  EXPECT_THAT(values((x & y) * 100 + (x | y) * 10 + (x ^ y) + ~y), ElementsAre(-1, 65, 172));
  EXPECT_THAT(values(where(x > y, x, -1.5)), ElementsAre(-1.5, 6, 5));
}

TEST(Elementwise, ErrorsNameTheOperatorWhatItGotAndTheLine) {
  const std::string line = " (elementwise_test.cpp:" + std::to_string(__LINE__ + 1) + ")";
  const auto mismatched = [] { zeros({2, 3}) + zeros({4}); };
  EXPECT_EQ(error_from(ErrorKind::shape, mismatched),
            "add: the sizes must match or be 1, but got [2, 3] and [4]" + line);
  EXPECT_THAT(error_from(ErrorKind::type, [] { gelu(longs({1})); }),
              HasSubstr("gelu: the type must be floating-point, but got i64[1]"));
  EXPECT_THAT(error_from(ErrorKind::type, [] { longs({1}) += 0.5; }),
              HasSubstr("add_: a result of type f32 cannot be written to i64[1]"));
  EXPECT_THAT(error_from(ErrorKind::type, [] { floats({1}) & 1; }), HasSubstr("bitwise_and: "));
  EXPECT_THAT(error_from(ErrorKind::shape, [] { zeros({2}).copy_(zeros({3})); }),
              HasSubstr("copy_: "));
  EXPECT_THAT(error_from(ErrorKind::value, [] { full({1}, 300, u8); }),
              HasSubstr("must fit u8, but got 300"));
  EXPECT_THAT(error_from(ErrorKind::argument, [] { exp(Tensor()); }),
              HasSubstr("exp: the tensor is undefined"));
}

TEST(Create, ChecksItsArguments) {
  EXPECT_THAT(values(arange(5, 0, -2)), ElementsAre(5, 3, 1));
  EXPECT_THAT(error_from(ErrorKind::value, [] { arange(0, 3, -1); }), HasSubstr("0 to 3 by -1"));
  EXPECT_THAT(error_from(ErrorKind::shape, [] { tensor(std::vector<float>(5), {2, 2}); }),
              HasSubstr("f32[2, 2] needs 4 elements, but got 5"));
  EXPECT_THAT(error_from(ErrorKind::shape, [] { zeros({-1}); }), HasSubstr("negative"));
  EXPECT_THAT(error_from(ErrorKind::bound, [] { zeros(std::vector<int>(17, 1)); }),
              HasSubstr("at most 16"));
  EXPECT_THAT(error_from(ErrorKind::bound, [] { zeros({1L << 40, 1L << 40}); }),
              HasSubstr("zeros: the byte count"));
  EXPECT_THAT(error_from(ErrorKind::shape, [] { zeros({2}).item<float>(); }),
              HasSubstr("one element"));
}

TEST(Print, ShowsElementsAndShortensLongTensors) {
  const auto printed = [](const Tensor& x) { return (std::ostringstream() << x).str(); };
  EXPECT_EQ(printed(floats({1, -2.5F, kNan, 4}).view({2, 2})),
            "tensor([[ 1.0000, -2.5000],\n        [    nan,  4.0000]])");
  EXPECT_EQ(printed(arange(0, 2000).to(i16)),
            "tensor([   0,    1,    2, ..., 1997, 1998, 1999], dtype=i16)");
  EXPECT_EQ(printed(arange(0, 20)),
            "tensor([ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17,\n"
            "        18, 19])");
  EXPECT_EQ(printed(ones({}) > 0), "tensor(True)");
  EXPECT_EQ(printed(ones({0, 3})), "tensor([], shape=[0, 3])");
}

}  // namespace
}  // namespace lt::test
