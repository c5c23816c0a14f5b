// Short forms, and operators that the shared cases leave out.

#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Like, TakesTheShapeAndUnlessGivenTheType) {
  const Tensor x = arange(0, 6, 1, i16).view({3, 2}).t();
  EXPECT_TRUE(matches(zeros_like(x), zeros({2, 3}, i16)));
  EXPECT_TRUE(matches(zeros_like(x, boolean), zeros({2, 3}, boolean)));
  EXPECT_TRUE(matches(ones_like(x), ones({2, 3}, i16)));
  EXPECT_TRUE(matches(ones_like(x, f64), ones({2, 3}, f64)));
  EXPECT_TRUE(matches(full_like(x, 2.5, f32), full({2, 3}, 2.5)));
}

TEST(Like, DrawsWhatTheShapeWould) {
  const Tensor x = zeros({2, 3}, f64);
  EXPECT_TRUE(matches(rand_like(x, {}, Generator(1)), rand({2, 3}, f64, Generator(1))));
  EXPECT_TRUE(matches(randn_like(x, f16, Generator(1)), randn({2, 3}, f16, Generator(1))));
  EXPECT_THAT(error_from(ErrorKind::type, [] { rand_like(longs({1})); }), HasSubstr("rand_like"));
}

TEST(Randperm, IsAPermutationThatTheSeedDecides) {
  const Generator generator(1);
  const Tensor first = randperm(100, {}, generator);
  EXPECT_TRUE(matches(sort(first).values, arange(0, 100)));
  EXPECT_FALSE(matches(first, arange(0, 100)));
  EXPECT_FALSE(matches(first, randperm(100, {}, generator)));
  EXPECT_TRUE(matches(first, randperm(100, {}, Generator(1))));
  EXPECT_TRUE(matches(sort(randperm(256, u8)).values, arange(0, 256).to(u8)));
  EXPECT_TRUE(matches(randperm(0), zeros({0}, i64)));
  EXPECT_THROW(randperm(257, u8), Error);
}

TEST(NllLoss, PicksWeighsAndIgnores) {
  const Tensor x = -tensor({1.F, 2.F, 3.F, 4.F, 5.F, 9.F}, {3, 2});
  const Tensor target = longs({1, 0, 1});
  const Tensor weight = floats({2, 1});
  EXPECT_THAT(values(nll_loss(x, target, {}, -100, Reduction::none)), ElementsAre(2, 3, 9));
  EXPECT_THAT(values(nll_loss(x, target, weight, -100, Reduction::sum)), ElementsAre(17));
  EXPECT_THAT(values(nll_loss(x, target, weight)), ElementsAre(4.25));
  EXPECT_THAT(values(nll_loss(x, target, {}, 0)), ElementsAre(5.5));
  EXPECT_THAT(values(nll_loss(x, longs({-100, 0, -100}))), ElementsAre(3));
  error_from(ErrorKind::index, [&] { values(nll_loss(x, longs({0, 2, 0}))); });
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { nll_loss(x, longs({0})); }),
              HasSubstr("a target for each example"));
}

TEST(T, IsAViewOfAtMostTwoDimensions) {
  const Tensor x = arange(0, 6).view({2, 3});
  EXPECT_TRUE(matches(t(x), longs({0, 3, 1, 4, 2, 5}).view({3, 2})));
  x.t()[0].fill_(9);
  EXPECT_THAT(values(x), ElementsAre(9, 1, 2, 9, 4, 5));
  EXPECT_TRUE(matches(t(x[0]), x[0]));
  EXPECT_TRUE(matches(t(x[0][0]), x[0][0]));
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { x.unsqueeze(0).t(); }),
              HasSubstr("at most two dimensions, but got i64[1, 2, 3]"));
}

TEST(TensorOfAList, HasTheTypeOfItsElements) {
  EXPECT_TRUE(matches(tensor({1.F, 2.F}), floats({1, 2})));
  EXPECT_TRUE(matches(tensor({0.5}), full({1}, 0.5, f64)));
  EXPECT_TRUE(matches(tensor({true, false}), longs({1, 0}).to(boolean)));
  EXPECT_TRUE(matches(tensor({1, 2, 3, 4}, {2, 2}), arange(1, 5, 1, i32).view({2, 2})));
  error_from(ErrorKind::shape, [] { tensor({1, 2, 3}, {2, 2}); });
}

TEST(BitwiseAssignment, WritesInPlace) {
  const Tensor x = longs({12, 10, 7});
  x &= 6;
  EXPECT_THAT(values(x), ElementsAre(4, 2, 6));
  x |= longs({1, 2, 8});
  EXPECT_THAT(values(x), ElementsAre(5, 2, 14));
  x.slice(0, 1) ^= 3;
  EXPECT_THAT(values(x), ElementsAre(5, 1, 13));
  const Tensor mask = x > 1;
  mask &= x < 9;
  EXPECT_THAT(values(mask), ElementsAre(1, 0, 0));
  error_from(ErrorKind::type, [] { floats({1}) |= 1; });
}

TEST(Methods, GiveWhatTheFunctionsDo) {
  const Tensor x = tensor({1.F, 3.F, 2.F, 2.F}, {2, 2});
  EXPECT_TRUE(matches(x.log().softmax(1), tensor({0.25F, 0.75F, 0.5F, 0.5F}, {2, 2}), 1e-6));
  EXPECT_THAT(values(x.pow(2)), ElementsAre(1, 9, 4, 4));
  EXPECT_TRUE(matches(x.pow(x), tensor({1.F, 27.F, 4.F, 4.F}, {2, 2}), 1e-6));
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { x.softmax(2); }),
              HasSubstr("conveniences_test.cpp"));
}

}  // namespace
}  // namespace lt::test
