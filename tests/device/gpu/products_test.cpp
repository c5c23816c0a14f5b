#include <limits>

#include "device/gpu/support.h"

namespace lt::test {
namespace {

TEST_F(Gpu, MultipliesThinAndIrregularMatrices) {
  Random random(6);
  for (const Shape& shape : std::vector<Shape>{{1, 40000}, {5, 3, 7}, {20, 0}, {3, 35, 19}})
    EXPECT_TRUE(agrees(gram, random_tensor(random, shape), 1e-4));
  const auto shuffled = [&](const Tensor& x) { return gram(x.permute({3, 2, 1, 0, 5, 4})); };
  EXPECT_TRUE(agrees(shuffled, random_tensor(random, {2, 3, 2, 3, 5, 17}), 1e-5));
}

TEST_F(Gpu, MultipliesLargeMatricesIntoMemoryThatHeldNaN) {
  Random random(7);
  for (const std::int64_t batch : {1, 2}) {
    on_device(full({batch, 130, 130}, std::numeric_limits<float>::quiet_NaN()));
    EXPECT_TRUE(agrees(gram, random_tensor(random, {batch, 130, 140}), 1e-4));
  }
}

TEST_F(Gpu, SharesALongSumAmongGroups) {
  Random random(12);
  const auto activated = [](const Tensor& x) { return relu(gram(x) - 1); };
  for (const Shape& shape : std::vector<Shape>{{20, 4001}, {2, 70001}})
    EXPECT_TRUE(agrees(activated, random_tensor(random, shape), 1e-3));
}

TEST_F(Gpu, RunsAnEpilogueInTheProductsLaunch) {
  Random random(13);
  const auto layer = [](const Tensors& t) {
    return Tensors{relu(linear(t[0], t[1], t[2])) + t[0]};
  };
  for (const std::int64_t rows : {1, 35, 200}) {  // As dot products, in tiles and by the library.
    const Tensors in = {random_tensor(random, {2, rows, 96}), random_tensor(random, {96, 96}),
                        random_tensor(random, {96})};
    EXPECT_TRUE(all_agree(layer, in, 1e-4));
    const Tensors there = {on_device(in[0]), on_device(in[1]), on_device(in[2])};
    EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { eval(layer(there)); }), 1);
  }
}

TEST_F(Gpu, RunsAnEpilogueWithTooManyParametersApart) {
  Random random(14);
  const auto body = [](const Tensors& t) {
    Tensor total = gram(t[0]);
    for (int i = 0; i < 40; ++i) total = total + t[1].narrow(1, i, 5);
    return Tensors{total};
  };
  EXPECT_TRUE(
      all_agree(body, {random_tensor(random, {5, 3}), random_tensor(random, {5, 50})}, 1e-5));
}

TEST_F(Gpu, ReadsHalfWeightsAsTheyAre) {
  Random random(15);
  const auto layer = [](const Tensors& t) { return Tensors{linear(t[0], t[1].to(f32))}; };
  for (const auto& [rows, type] : {std::pair(1, f16), {150, bf16}}) {
    const Tensors in = {random_tensor(random, {rows, 130}),
                        random_tensor(random, {140, 130}, type)};
    EXPECT_TRUE(all_agree(layer, in, 1e-4));
    const Tensors there = {on_device(in[0]), on_device(in[1])};
    EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { eval(layer(there)); }), 1);
  }
  EXPECT_TRUE(agrees(gram, random_tensor(random, {130, 140}, f16), 2e-3));
}

QuantizedParts random_parts(Random& random, int bits, std::int64_t group) {
  const auto small = [&](const Shape& shape, int limit) {
    return remainder(random_tensor(random, shape, i32) * 7, limit);
  };
  const std::int64_t groups = (100 + group - 1) / group;
  QuantizedParts parts{small({37, 100}, 1 << bits).to(u8), bits, group, {}};
  if (bits == 4) parts.zero_points = small({37, groups}, 16).to(u8);
  if (bits == 5) parts.offset_factors = small({37, groups}, 9).to(i8);
  if (bits == 5 || bits == 6) {
    parts.groups_per_scale = 2;
    parts.scale_factors = (small({37, groups}, 9) - 4).to(i8);
  }
  const Shape scales = {37, (groups + parts.groups_per_scale - 1) / parts.groups_per_scale};
  parts.scales = (random_tensor(random, scales) / 64).to(bits == 8 ? f32 : f16);
  if (bits == 5) parts.offsets = random_tensor(random, scales, f16);
  return parts;
}

TEST_F(Gpu, DecodesQuantisedWeightsAsItMultiplies) {
  Random random(16);
  for (const auto& [bits, group, rows] :
       {std::tuple(4, 32, 1), {4, 32, 21}, {5, 32, 2}, {6, 16, 21}, {8, 128, 3}}) {
    const Quantized on_cpu(random_parts(random, bits, group));
    const Quantized there = on_cpu.to(tested_device());
    const auto with_gradient = [&](const Tensors& t) {
      const Vjp product = vjp(
          [&](const Tensor& x) { return linear(x, x.device() == Device() ? on_cpu : there); }, t);
      return Tensors{product.results[0], product.pullback({product.results[0] / 16})[0]};
    };
    const Tensor x = random_tensor(random, {rows, 100});
    EXPECT_TRUE(all_agree(with_gradient, {x}, 2e-3)) << bits;
    const Tensor moved = on_device(x);
    EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { eval(linear(moved, there)); }), 1);
  }
}

/// The result of `body`, and the gradients of its first `count` inputs.
std::function<Tensors(const Tensors&)> with_gradients(std::function<Tensor(const Tensors&)> body,
                                                      int count) {
  return [body = std::move(body), count](const Tensors& in) {
    const Vjp forward = vjp(
        [&](Tensors first) {
          first.insert(first.end(), in.begin() + count, in.end());
          return body(first);
        },
        {in.begin(), in.begin() + count});
    Tensors all = forward.pullback({sin(forward.results[0])});
    all.push_back(forward.results[0]);
    return all;
  };
}

TEST_F(Gpu, ConvolvesAndFindsBothGradients) {
  Random random(17);
  const auto check = [&](const Shape& x, const Shape& weight,
                         std::function<Tensor(const Tensors&)> body) {
    return all_agree(with_gradients(std::move(body), 2),
                     {random_tensor(random, x), random_tensor(random, weight) / 8}, 1e-4);
  };
  EXPECT_TRUE(check({2, 20, 13, 11}, {36, 10, 3, 2}, [](const Tensors& t) {
    return conv2d(t[0], t[1], {}, {2, 1}, {1, 2}, {1, 2}, 2);
  }));
  EXPECT_TRUE(check({2, 9, 13, 11}, {9, 1, 3, 3},
                    [](const Tensors& t) { return conv2d(t[0], t[1], {}, 1, 1, 1, 9); }));
  EXPECT_TRUE(check({1, 2, 4, 5, 6}, {2, 3, 2, 3, 2}, [](const Tensors& t) {
    return conv_transpose3d(t[0], t[1], {}, {2, 1, 3}, {0, 1, 1}, {1, 0, 2});
  }));
}

TEST_F(Gpu, KeepsAnInfiniteWeightToTheOutputsOfItsTap) {
  const float infinity = std::numeric_limits<float>::infinity();
  const Tensor y = conv_transpose1d(on_device(floats({1, 2}).view({1, 1, 2})),
                                    on_device(floats({infinity, 3}).view({1, 1, 2})), {}, 2);
  EXPECT_THAT(values(y), testing::ElementsAre(infinity, 3, infinity, 6));
}

TEST_F(Gpu, ConvolvesWithoutAMatrixOfPatches) {
  const auto block = [](const Tensor& x, const Tensor& weight) {
    return relu(conv2d(relu(conv2d(x, weight, {}, 1, 1)), weight, {}, 1, 1) + x)
        .permute({0, 2, 3, 1});
  };
  const Function function =
      compile(block, {{f32, {2, 16, 9, 9}}, {f32, {16, 16, 3, 3}}}, {.device = tested_device()});
  const Tensors in = {on_device(ones({2, 16, 9, 9})), on_device(ones({16, 16, 3, 3}))};
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { function(in); }), 2);
}

TEST_F(Gpu, AttendsAcrossTilesAndFindsTheGradients) {
  Random random(18);
  for (const auto& [queries, keys] : {std::pair(37, 70), {70, 37}}) {
    // The first query sees nothing, and the values are wider than a group's share of them.
    const Tensor mask = random_tensor(random, {queries, keys});
    mask.select(0, 0).fill_(-std::numeric_limits<float>::infinity());
    const Tensors in = {random_tensor(random, {2, 4, queries, 40}),
                        random_tensor(random, {2, 2, keys, 40}),
                        random_tensor(random, {2, 2, keys, 67}), mask};
    for (const std::optional<Causal> causal :
         {std::optional<Causal>(), {Causal::top_left}, {Causal::bottom_right}}) {
      const auto attend = [&](const Tensors& t) {
        return attention(t[0], t[1], t[2], {.mask = t[3], .causal = causal});
      };
      EXPECT_TRUE(all_agree(with_gradients(attend, 3), in, 1e-4));
    }
  }
}

TEST_F(Gpu, AttendsWithinLengthsAndAWindowOverAHalfCache) {
  Random random(19);
  const Tensor cache = random_tensor(random, {3, 1, 90, 16}, f16);
  cache.select(0, 1).narrow(1, 33, 57).fill_(std::numeric_limits<float>::quiet_NaN());
  const Tensors in = {random_tensor(random, {3, 2, 40, 16}), cache, longs({90, 33, 0}),
                      longs({40, 5, 7})};
  const auto attend = [](const Tensors& t) {
    return Tensors{attention(t[0], t[1], t[1],
                             {.causal = Causal::bottom_right,
                              .key_lengths = t[2],
                              .query_lengths = t[3],
                              .window = 20})};
  };
  EXPECT_TRUE(all_agree(attend, in, 1e-5));
  // Only some queries see this one.
  cache.select(0, 0).select(1, 60).fill_(std::numeric_limits<float>::quiet_NaN());
  EXPECT_TRUE(all_agree(attend, in, 1e-5));
}

TEST_F(Gpu, KeepsNoMatrixOfScores) {
  const auto step = [](const Tensor& x) {
    return value_and_grad([](const Tensor& t) { return sum(attention(t, t, t)); }, {x}).gradients;
  };
  const std::string plan =
      explain(compile(step, {{f32, {1, 1, 8192, 16}}}, {.device = tested_device()}));
  EXPECT_THAT(plan, testing::HasSubstr("8192, 16]"));
  EXPECT_THAT(plan, testing::Not(testing::HasSubstr("8192, 8192")));
}

}  // namespace
}  // namespace lt::test
