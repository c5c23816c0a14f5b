// How many kernels everyday code takes, lazily and compiled over symbolic sizes.

#include "support/targets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using Tensors = std::vector<Tensor>;

/// The first size of each input that has `kRows` there is symbolic in the compiled run.
constexpr std::int64_t kRows = 37;

void expect_kernels(std::int64_t count, const std::vector<Spec>& specs,
                    const std::function<Tensor(const Tensors&)>& body) {
  Random random(7);
  Tensors inputs;
  std::vector<Spec> symbolic = specs;
  const Dim rows = Dim::up_to(100, "rows");
  for (Spec& spec : symbolic) {
    inputs.push_back(random_tensor(random, spec.shape, spec.dtype));
    if (spec.shape[0] == kRows) spec.shape[0] = rows;
  }
  const Tensor want = body(inputs);
  {
    const runtime::TargetScope scope(reference_target());
    eval(want);
  }
  Tensor got = body(inputs);
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { eval(got); }), count) << "lazily";
  EXPECT_TRUE(matches(got, want, 1e-5));
  const Function function = compile(body, symbolic);
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { got = function(inputs)[0]; }), count)
      << "compiled";
  EXPECT_TRUE(matches(got, want, 1e-5));
}

TEST(Fusion, ElementwiseBroadcastsAndViewsAreOneKernel) {
  expect_kernels(1, {{f32, {kRows, 48}}, {f32, {24}}}, [](const Tensors& t) {
    return gelu(t[0].slice(1, {}, {}, 2) + t[1], Approximate::tanh).transpose(0, 1) * 2;
  });
}

TEST(Fusion, ResidualAndLayerNormAreOneKernel) {
  expect_kernels(1, {{f32, {kRows, 5, 96}}, {f32, {kRows, 5, 96}}, {f32, {96}}, {f32, {96}}},
                 [](const Tensors& t) { return layer_norm(t[0] + t[1], {96}, t[2], t[3]); });
}

TEST(Fusion, MaskedSoftmaxIsOneKernel) {
  expect_kernels(1, {{f32, {kRows, 9, 40}}, {f32, {40}}},
                 [](const Tensors& t) { return softmax(t[0] * 0.125 + t[1], -1); });
  expect_kernels(1, {{f32, {kRows, 9, 40}}, {boolean, {kRows, 1, 40}}},
                 [](const Tensors& t) { return softmax(masked_fill(t[0], !t[1], -1e9), -1); });
  expect_kernels(1, {{f32, {kRows, 9, 40}}, {i64, {9, 1}}},
                 [](const Tensors& t) { return softmax(where(t[1] > 0, t[0], -1e9), 1); });
}

TEST(Fusion, BiasActivationAndResidualRideOnTheMatmul) {
  expect_kernels(1, {{f32, {kRows, 3, 40}}, {f32, {70, 40}}, {f32, {70}}, {f32, {kRows, 3, 70}}},
                 [](const Tensors& t) { return gelu(linear(t[0], t[1], t[2])) + t[3]; });
}

TEST(Fusion, ALoopRidesOnARunningSumToo) {
  expect_kernels(1, {{f32, {kRows, 40}}, {f32, {40}}},
                 [](const Tensors& t) { return tanh(cumsum(t[0], 1) + t[1]); });
}

TEST(Fusion, AWideningCastRidesOnTheMatmul) {
  expect_kernels(1, {{f32, {kRows, 40}}, {bf16, {70, 40}}},
                 [](const Tensors& t) { return linear(t[0], t[1].to(f32)); });
}

TEST(Fusion, GathersFuseIntoTheirReaders) {
  expect_kernels(1, {{f16, {128, 24}}, {i64, {kRows, 6}}, {f32, {6, 24}}}, [](const Tensors& t) {
    return layer_norm(embedding(t[0].to(f32), abs(t[1])) + t[2], {24});
  });
}

TEST(Fusion, MovingElementsIsIndexArithmetic) {
  expect_kernels(1, {{f32, {kRows, 8}}, {f32, {kRows, 5}}}, [](const Tensors& t) {
    return flip(pad(roll(cat({t[0], t[1]}, 1), 3, 0), {1, 2}), 1) * 2;
  });
  expect_kernels(1, {{u8, {kRows, 8}}},
                 [](const Tensors& t) { return tril(one_hot(t[0].to(i64), 256)).to(f32); });
}

TEST(Fusion, AReductionTakesWhatComesBeforeAndAfterIt) {
  expect_kernels(1, {{f32, {kRows, 11, 50}}},
                 [](const Tensors& t) { return sqrt(mean(square(t[0]), 1)) + 1; });
}

TEST(Fusion, AttentionCopiesNeitherItsOperandsNorItsResult) {
  expect_kernels(2, {{f32, {kRows, 10, 32}}, {f32, {32, 32}}}, [](const Tensors& t) {
    const Tensor heads = t[0].unflatten(-1, {4, 8}).transpose(1, 2);
    return linear(scaled_dot_product_attention(heads, heads, heads).transpose(1, 2).flatten(2),
                  t[1]);
  });
}

TEST(Fusion, CostlyWorkIsNotRepeatedUnderABroadcast) {
  expect_kernels(2, {{f32, {kRows, 64}}, {f32, {64}}},
                 [](const Tensors& t) { return t[0] * exp(t[1]); });
}

TEST(Fusion, ArithmeticInPlaceOnColumnsOfATemporaryDoesNotStoreIt) {
  Random random(9);
  const auto change = [](const Tensor& y) {
    y.slice(1, 300).add_(1);
    y.slice(1, 1, 299, 2).div_(3);
    return y;
  };
  const Tensor x = random_tensor(random, {100, 401});
  const Function summed = compile([&](const Tensor& a) { return change(a * 2).amax(1); },
                                  {{f32, {Dim::up_to(128), 401}}});
  const Tensor stored = x * 2;
  eval(stored);
  change(stored);
  EXPECT_TRUE(matches(change(x * 2), stored));
  EXPECT_TRUE(matches(summed({x})[0], stored.amax(1)));
  EXPECT_LT(extra_bytes([&] { summed({x}); }), 100 * 401);
}

}  // namespace
}  // namespace lt::test
