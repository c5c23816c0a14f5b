// Reductions and layers, on values that can be checked by hand or against their definitions.

#include <cmath>

#include "runtime/process/settings.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Reduce, OverAnySetOfDimensions) {
  const Tensor x = arange(0, 24).reshape({2, 3, 4});
  EXPECT_THAT(values(sum(x, {0, 2})), ElementsAre(60, 92, 124));
  EXPECT_THAT(sum(x, {0, -1}, /*keepdim=*/true).sizes(), ElementsAre(1, 3, 1));
  EXPECT_THAT(values(amax(x, {0, 1})), ElementsAre(20, 21, 22, 23));
  EXPECT_THAT(values(amin(x, 1)[1]), ElementsAre(12, 13, 14, 15));
  EXPECT_THAT(values(prod(x[0][1])), ElementsAre(840));
  EXPECT_THAT(values(mean(x.to(f16))), ElementsAre(11.5));
  EXPECT_EQ(sum(x.to(u8)).item<int>(), 276);
}

TEST(Reduce, OverNothing) {
  const Tensor none = zeros({2, 0});
  EXPECT_THAT(values(sum(none, 1)), ElementsAre(0, 0));
  EXPECT_TRUE(all(none).item<bool>());
  EXPECT_FALSE(any(none).item<bool>());
  EXPECT_TRUE(std::isnan(mean(none).item<float>()));
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { amax(none, 1); }), HasSubstr("must not be empty"));
}

TEST(Reduce, RunningTotalsAndStatistics) {
  const Tensor x = floats({1, 2, 3, 0, 4, 8}).view({2, 3});
  EXPECT_THAT(values(cumsum(x, 0)), ElementsAre(1, 2, 3, 1, 6, 11));
  EXPECT_THAT(values(cumprod(x.to(u8), 1)), ElementsAre(1, 2, 6, 0, 0, 0));
  EXPECT_THAT(values(var(x + 1e6, 1)), ElementsAre(1, 16));
  EXPECT_THAT(values(lt::std(x, 0, 0)), ElementsAre(0.5, 1, 2.5));
  EXPECT_THAT(values(count_nonzero(x, 1)), ElementsAre(3, 2));
  EXPECT_TRUE(matches(logsumexp(x + 1000, 1), log(sum(exp(x), 1)) + 1000, 1e-6));
}

TEST(Einsum, TakesDiagonalsEllipsesAndImplicitResults) {
  const Tensor a = arange(0.0, 8.0).view({2, 2, 2});
  EXPECT_THAT(values(einsum({a}, "iji->j")), ElementsAre(5, 9));
  EXPECT_TRUE(matches(einsum({a, a[0], a[1]}, "...ij,jk,kl"), matmul(matmul(a, a[0]), a[1])));
  EXPECT_TRUE(matches(einsum({a[0][0], a[1][1]}, "j,i"), outer(a[1][1], a[0][0])));
  EXPECT_THAT(error_from(ErrorKind::argument, [&] { einsum({a}, "ijk->x"); }),
              HasSubstr("\"ijk->x\""));
  EXPECT_THAT(error_from(ErrorKind::argument, [&] { einsum({a}, "i.k"); }),
              HasSubstr("only letters"));
}

TEST(Reduce, SoftmaxSurvivesLargeScores) {
  const Tensor x = floats({1000, 1000 + std::log(3.0F), -INFINITY});
  EXPECT_TRUE(matches(softmax(x, 0), floats({0.25F, 0.75F, 0}), 1e-4));
  EXPECT_TRUE(matches(exp(log_softmax(x, 0)), softmax(x, 0), 1e-6));
}

TEST(Matmul, TakesVectorsBatchesAndIntegers) {
  const Tensor a = arange(0, 6).reshape({2, 3});
  for (const DType type : {i32, bf16, f32, f64}) {
    const Tensor x = a.to(type);
    EXPECT_THAT(values(matmul(x, x.transpose(0, 1))), ElementsAre(5, 14, 14, 50)) << type;
    EXPECT_THAT(values(matmul(x[1], x[0])), ElementsAre(14)) << type;
    EXPECT_THAT(values(matmul(x[1], x.view({2, 3, 1}))), ElementsAre(14, 50)) << type;
    EXPECT_THAT(matmul(x.view({2, 1, 1, 3}), x.view({2, 3, 1})).sizes(), ElementsAre(2, 2, 1, 1));
    EXPECT_THAT(values(linear(x, x, x[0].slice(0, 1))), ElementsAre(6, 16, 15, 52)) << type;
  }
  const std::string line = " (nn_test.cpp:" + std::to_string(__LINE__ + 1) + ")";
  const auto body = [](const Tensor& x) { return matmul(x, zeros({768, 384})); };
  const auto mismatched = [&] { compile(body, {{f32, {8, Dim::up_to(512, "tokens"), 384}}}); };
  EXPECT_EQ(
      error_from(ErrorKind::shape, mismatched),
      "matmul: the inner sizes must match, but got f32[8, tokens<=512, 384] and f32[768, 384]" +
          line);
  EXPECT_THAT(error_from(ErrorKind::type, [&] { matmul(a, ones({3})); }),
              HasSubstr("i64[2, 3] and f32[3]"));
}

TEST(Norms, MatchTheirDefinitions) {
  const Tensor x = floats({1, 3, 10, 30}).view({2, 2});
  EXPECT_TRUE(matches(layer_norm(x, {2}, floats({2, 3}), floats({1, 1}), 0),
                      floats({-1, 4, -1, 4}).view({2, 2}), 1e-6));
  EXPECT_TRUE(matches(layer_norm(x, {2, 2}), (x - 11) / std::sqrt(131.5), 1e-6));
  EXPECT_TRUE(matches(normalize(floats({3, 4, 0, 0}).view({2, 2})),
                      floats({0.6F, 0.8F, 0, 0}).view({2, 2}), 1e-6));
  EXPECT_TRUE(matches(rms_norm(x, {2}, {}, 0)[1], x[0] / std::sqrt(5.0), 1e-6));
  EXPECT_TRUE(matches(group_norm(x, 1, x[0]), layer_norm(x, {2}, x[0]), 1e-6));
  EXPECT_THAT(values(batch_norm(x, x[0], floats({4, 16}), {}, x[1], 0)[1]),
              ElementsAre(14.5, 36.75));
  EXPECT_TRUE(matches(normalize(x, 3, 0)[0], floats({1, 1}) / std::cbrt(1001.0), 1e-6));
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { layer_norm(x, {3}); }),
              HasSubstr("f32[2, 2] and [3]"));
}

TEST(Attention, MatchesItsDefinitionWithMasksAndSharedHeads) {
  Random random(5);
  const Tensor q = random_tensor(random, {2, 4, 9, 16});
  const Tensor k = random_tensor(random, {2, 2, 11, 16});
  const Tensor v = random_tensor(random, {2, 2, 11, 5});
  const Tensor mask = random_tensor(random, {2, 1, 1, 11}, boolean) | (arange(0, 11) == 0);
  const auto repeated = [](const Tensor& x) {
    return x.unsqueeze(2).expand({-1, -1, 2, -1, -1}).flatten(1, 2);
  };
  const auto definition = [&](const Tensor& seen) {
    return matmul(softmax(where(seen, matmul(q, repeated(k).transpose(-1, -2)) / 4, -INFINITY), -1),
                  repeated(v));
  };
  EXPECT_TRUE(matches(scaled_dot_product_attention(q, k, v, mask, false, {}, true),
                      definition(mask), 1e-5));
  EXPECT_TRUE(matches(scaled_dot_product_attention(q, repeated(k), repeated(v), {}, true),
                      definition(arange(0, 11) <= arange(0, 9).unsqueeze(1)), 1e-5));
  EXPECT_FALSE(any(scaled_dot_product_attention(q, q, q, zeros({9, 9}, boolean))).item<bool>());
  EXPECT_THAT(error_from(ErrorKind::shape, [&] { scaled_dot_product_attention(q, v, v); }),
              HasSubstr("one width"));
}

TEST(Attention, NeverHoldsTheScores) {
  const Tensor x = ones({1, 1, 4096, 8});
  const Tensor mask = ones({4096}, boolean).expand({4096, 4096});
  EXPECT_LT(extra_bytes([&] { eval(scaled_dot_product_attention(x, x, x, mask)); }), 4 << 20);
}

TEST(CausalAttention, BottomRightIsTheMaskWhoseLastQuerySeesAllKeys) {
  Random random(3);
  for (const auto& [queries, keys] :
       {std::pair{1, 9}, {3, 70}, {40, 150}, {70, 70}, {50, 3}, {3, 1}, {2, 0}}) {
    const Tensor q = random_tensor(random, {2, 2, queries, 8});
    const Tensor k = random_tensor(random, {2, 2, keys, 8});
    const Tensor v = random_tensor(random, {2, 2, keys, 5});
    const Tensor want =
        scaled_dot_product_attention(q, k, v, tril(ones({queries, keys}, boolean), keys - queries));
    EXPECT_TRUE(matches(causal_attention(q, k, v, Causal::bottom_right), want, 1e-5))
        << queries << " by " << keys;
    const runtime::TargetScope definition({runtime::current_target().driver, /*optimize=*/false});
    EXPECT_TRUE(matches(causal_attention(q, k, v, Causal::bottom_right), want, 1e-5))
        << queries << " by " << keys;
  }
}

}  // namespace
}  // namespace lt::test
