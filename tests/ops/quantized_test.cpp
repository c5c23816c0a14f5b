#include <cmath>

#include "kernels/products/bf16_matmul.h"
#include "kernels/system/machine.h"
#include "support/instruction_sets.h"
#include "support/tensors.h"

namespace lt::test {
namespace {

using testing::HasSubstr;

constexpr std::array kBits = {4, 5, 6, 8};

Tensor rounded_linear(const Tensor& x, const Quantized& weight) {
  return compile([&](const Tensor& rows) { return linear(rows, weight); }, {{f32, x.shape()}},
                 {.precision = Precision::int8})({x})[0];
}

/// What `Precision::int8` makes of rows whose length is a multiple of 32.
Tensor in_eight_bits(const Tensor& x) {
  const Tensor chunks = x.view({-1, 32});
  const Tensor largest = maximum(chunks.abs().amax(1, /*keepdim=*/true),
                                 chunks.view({-1, 16, 2}).sum(2).abs().amax(1, /*keepdim=*/true));
  return (round(chunks * (full({}, 127.0) / largest)).to(f64) * largest.to(f64) / 127)
      .view(x.shape());
}

/// Codes, and each kind of number beside them, at random.
Quantized random_weight(Random& random, std::int64_t rows, std::int64_t columns, int bits) {
  const auto bytes = [&](std::int64_t count, int limit) {
    return randint(0, limit, {rows, count}, i64, Generator(random())).to(u8);
  };
  QuantizedParts parts{.codes = bytes(columns, 1 << bits),
                       .bits = bits,
                       .group = std::array{16, 32, 64, 1024}[random() % 4],
                       .scales = {}};
  const std::int64_t groups = (columns + parts.group - 1) / parts.group;
  const bool has_factors = random() % 2 == 0;
  parts.groups_per_scale = has_factors ? between(random, 1, 3) : 1;
  const Shape scales = {rows, (groups + parts.groups_per_scale - 1) / parts.groups_per_scale};
  const DType type = std::array{f32, f16, bf16}[random() % 3];
  parts.scales = (random_tensor(random, scales) / (1 << bits)).to(type);
  if (random() % 2 == 0) parts.zero_points = bytes(groups, 1 << bits);
  if (random() % 2 == 0) parts.offsets = random_tensor(random, scales, type);
  if (has_factors) parts.scale_factors = bytes(groups, 8).to(i8) - 4;
  if (has_factors && parts.offsets) parts.offset_factors = bytes(groups, 8).to(i8) - 4;
  return Quantized(parts);
}

TEST(Quantized, IsItsFormula) {
  const Tensor codes = (arange(40) % 16).to(u8).view({2, 20});
  const Tensor scales = floats({1, 2, 3, 4}).view({2, 2});
  const auto spread = [](const Tensor& x) {
    return index_select(x.to(f32), 1, (arange(20) >= 16).to(i64));
  };
  QuantizedParts parts{.codes = codes, .bits = 4, .group = 16, .scales = scales};
  EXPECT_TRUE(matches(dequantize(Quantized(parts)), (codes.to(f32) - 8) * spread(scales)));
  parts.offsets = scales + 10;
  EXPECT_TRUE(matches(dequantize(Quantized(parts)), codes * spread(scales) + spread(scales + 10)));
  parts.zero_points = scales.to(u8);
  const Quantized weight(parts);
  const Tensor want = (codes - spread(scales)) * spread(scales) + spread(scales + 10);
  EXPECT_TRUE(matches(dequantize(weight), want));
  EXPECT_TRUE(matches(dequantize(Quantized(weight.parts())), want));
  EXPECT_TRUE(matches(embedding(weight, longs({1, 0, 1})), embedding(want, longs({1, 0, 1}))));
  error_from(ErrorKind::index, [&] { eval(embedding(weight, longs({2}))); });
}

TEST(Quantized, RoundsToTheNearestCodeAndKeepsItsSize) {
  Random random(1);
  const Tensor weight = random_tensor(random, {32, 96}) + 1;
  for (const int bits : kBits) {
    for (const bool zero_points : {false, true}) {
      const Quantized rounded = quantize(weight, {.bits = bits, .zero_points = zero_points});
      const double range = zero_points ? 4.0 / ((1 << bits) - 1) : 3.0 / (1 << (bits - 1));
      EXPECT_LT((dequantize(rounded) - weight).abs().amax().item<double>(), 0.51 * range) << bits;
      EXPECT_EQ(rounded.bytes(), 32 * 3 * ((4 * bits) + (zero_points ? 3 : 2)));
    }
  }
  EXPECT_TRUE(matches(dequantize(quantize(zeros({2, 3}))), zeros({2, 3})));
  EXPECT_TRUE(isnan(dequantize(quantize(full({1, 3}, NAN)))).all().item<bool>());
}

TEST(Quantized, MultipliesAsItsDequantisedMatrixDoes) {
  Random random(2);
  for (int round = 0; round < 12; ++round) {
    const std::int64_t columns = between(random, 1, 500);
    const Quantized weight =
        random_weight(random, between(random, 1, 70), columns, kBits[round % 4]);
    const Tensor x = random_tensor(random, {between(random, 1, 9), columns});
    const Tensor bias = random_tensor(random, {weight.rows()});
    const Tensor matrix = dequantize(weight);
    for_each_instruction_set([&] {
      EXPECT_TRUE(matches(linear(x, weight, bias), linear(x, matrix, bias), 1e-3)) << round;
    });
    const auto slope = [&](const auto& factor) {
      return value_and_grad([&](const Tensor& p) { return (linear(p, factor) * bias).sum(); }, {x})
          .gradients[0];
    };
    EXPECT_TRUE(matches(slope(weight), slope(matrix), 1e-4)) << round;
  }
  EXPECT_TRUE(matches(linear(ones({2, 0}), quantize(ones({3, 0}))), zeros({2, 3})));
}

TEST(Quantized, AtEightBitsRoundsOnlyItsInput) {
  Random random(3);
  for (int round = 0; round < 12; ++round) {
    const Quantized weight = random_weight(random, between(random, 1, 40), 416, kBits[round % 4]);
    const Tensor x = random_tensor(random, {round < 8 ? 15 : 7, 416});
    const Tensor want = linear(in_eight_bits(x), dequantize(weight).to(f64)).to(f32);
    for_each_instruction_set(
        [&] { EXPECT_TRUE(matches(rounded_linear(x, weight), want, 1e-3)) << round; });
  }
}

TEST(Quantized, DoesNotSaturateAtExtremeCodes) {
  // Pairs whose codes are as large as they can be: 63.5 and 63.5 both round to 64.
  const Tensor pairs =
      floats({63.5, 63.5, -63.5, -63.5, 127, 0, 0, -127, 127, -127, 1, 1, 127, 127});
  const Tensor x = pairs.view({7, 1, 2}).expand({7, 32, 2}).reshape({7, 64});
  for (const int bits : kBits) {
    const Tensor codes = floats({0, (1 << bits) - 1.0F}).view({2, 1}).expand({2, 64}).to(u8);
    const Quantized weight({.codes = codes, .bits = bits, .scales = ones({2, 2})});
    for_each_instruction_set([&] {
      EXPECT_TRUE(matches(rounded_linear(x, weight),
                          linear(in_eight_bits(x).to(f32), dequantize(weight)), 1e-6))
          << bits;
    });
  }
}

TEST(Quantized, AnOutlierCostsOnlyTheAccuracyOfItsNeighbours) {
  Random random(4);
  const Tensor x = random_tensor(random, {2, 256});
  x[0][5].fill_(1e4);
  const Tensor matrix = random_tensor(random, {16, 256});
  matrix.narrow(1, 0, 32).fill_(0);
  const Quantized weight = quantize(matrix);
  const auto error = [&] { return (rounded_linear(x, weight) - linear(x, weight)).abs(); };
  for_each_instruction_set([&] { EXPECT_LT(error().amax().item<double>(), 0.3); });
  x[0][5].fill_(INFINITY);
  EXPECT_THAT(values(isnan(error()).sum(1)), testing::ElementsAre(16, 0));
}

TEST(Quantized, GivesARowTheSameBitsInAnyBatchAndOnAnyThreads) {
  Random random(5);
  const Tensor x = random_tensor(random, {135, 420});
  for (const auto& [precision, bits] :
       {std::pair{Precision::full, 5}, {Precision::int8, 5}, {Precision::int8, 8}}) {
    const Quantized weight =
        bits == 8 ? quantize(random_tensor(random, {200, 420}), {.zero_points = true})
                  : random_weight(random, 200, 420, bits);
    const Function product = compile([&](const Tensor& rows) { return linear(rows, weight); },
                                     {{f32, {Dim::any("rows"), 420}}}, {.precision = precision});
    const Tensor all = product({x})[0];
    for (const int count : {1, 2, 3, 6}) {
      const Threads threads(count);
      EXPECT_TRUE(matches(product({x.narrow(0, 9, count)})[0], all.narrow(0, 9, count)));
      EXPECT_TRUE(matches(product({x})[0], all));
    }
  }
}

TEST(Quantized, NamesWhatDoesNotFit) {
  const Tensor matrix = ones({4, 64});
  EXPECT_THAT(error_from(ErrorKind::value, [&] { quantize(matrix, {.bits = 3}); }),
              HasSubstr("4, 5"));
  error_from(ErrorKind::value, [&] { quantize(matrix, {.group = 20}); });
  error_from(ErrorKind::shape, [&] { quantize(matrix[0]); });
  error_from(ErrorKind::shape, [&] { linear(ones({63}), quantize(matrix)); });
  error_from(ErrorKind::type, [&] { linear(ones({64}, f64), quantize(matrix)); });
  error_from(ErrorKind::unsupported, [&] {
    value_and_grad([](const Tensor& p) { return dequantize(quantize(p)).sum(); }, {matrix});
  });
  error_from(ErrorKind::argument, [&] { linear(matrix, Quantized()); });
  error_from(ErrorKind::shape, [&] { Quantized({.codes = matrix.to(u8), .scales = matrix}); });
  error_from(ErrorKind::value, [&] {
    Quantized({.codes = (matrix * 16).to(u8), .bits = 4, .scales = ones({4, 2})});
  });
}

TEST(Precision, NarrowsFrozenWeightsOnlyWhenAsked) {
  Random random(6);
  const Tensor weight = random_tensor(random, {64, 96});
  const Tensor x = random_tensor(random, {2, 5, 96});
  const auto at = [&](Precision precision) {
    return compile([&](const Tensor& rows) { return linear(rows, weight); }, {{f32, x.shape()}},
                   {.precision = precision})({x})[0];
  };
  EXPECT_TRUE(matches(at(Precision::full), linear(x, weight)));
  EXPECT_FALSE(matches(at(Precision::bf16), linear(x, weight), 1e-3));
  EXPECT_TRUE(matches(at(Precision::int8), rounded_linear(x, quantize(weight))));
}

TEST(Precision, Bf16SumsRoundedOperandsInF32) {
  Random random(8);
  for (const auto& [outputs, inputs] : {std::pair{64, 192}, {81, 45}, {230, 401}}) {
    const Tensor weight = random_tensor(random, {outputs, inputs});
    const Tensor x = random_tensor(random, {101, inputs}, bf16).to(f32);
    const Function product =
        compile([&](const Tensor& rows) { return relu(linear(rows, weight)); },
                {{f32, {Dim::any("rows"), inputs}}}, {.precision = Precision::bf16});
    const Tensor all = product({x})[0];
    EXPECT_TRUE(matches(all, relu(linear(x, weight.to(bf16).to(f32))), 1e-4));
    for (int count = 1; count < 7; ++count)
      EXPECT_TRUE(matches(product({x.narrow(0, 3, count)})[0], all.narrow(0, 3, count)));
  }
}

TEST(Precision, Bf16RoundsTheRowsOnlyWhereThatIsFaster) {
  const Tensor weight = eye(64);
  const Tensor x = full({2, 64}, 1.001);
  const Function product = compile([&](const Tensor& rows) { return linear(rows, weight); },
                                   {{f32, x.shape()}}, {.precision = Precision::bf16});
  EXPECT_TRUE(matches(product({x})[0], kernels::machine().prefers_avx512_bf16 ? ones({2, 64}) : x));
}

TEST(Precision, TheKernelForBf16MatchesItsDefinition) {
  if (!kernels::machine().has_avx512_bf16) GTEST_SKIP() << "scripts/check-emulated runs it";
  Random random(9);
  for (const std::int64_t m : {1, 2, 3, 4, 5, 102}) {
    const std::int64_t n = between(random, 64, 260);
    const std::int64_t k = between(random, 1, 420);
    const Tensor a = random_tensor(random, {m, k});
    const Tensor b = random_tensor(random, {k, n}, bf16);
    const std::array<std::int64_t, 2> a_strides = {k, 1};
    const std::array<std::int64_t, 2> b_strides = {n, 1};
    std::vector<float> c(m * n);
    kernels::Matmul product{f32,
                            {},
                            m,
                            n,
                            k,
                            {a.bytes().data(), f32, a_strides},
                            {b.bytes().data(), bf16, b_strides},
                            nullptr,
                            c.data(),
                            {}};
    const kernels::PackedMatrix packed = kernels::pack_matrix(f32, product.b, k, n, 1);
    product.packed_b = &packed;
    ASSERT_TRUE(kernels::suits_bf16_matmul(product));
    kernels::bf16_matmul(product, 2);
    EXPECT_TRUE(matches(tensor(c, {m, n}), matmul(a.to(bf16).to(f32), b.to(f32)), 1e-4)) << m;
  }
}

TEST(IntMm, IsExact) {
  Random random(7);
  for (const DType left : {i8, u8}) {
    for (const DType right : {i8, u8}) {
      const Tensor a = random_tensor(random, {2, 7, 531}, left);
      const Tensor b = random_tensor(random, {2, 35, 531}, right).transpose(1, 2);
      a[0].fill_(left == i8 ? -128 : 255);
      b[0].fill_(right == i8 ? -128 : 255);
      const Tensor want = matmul(a.to(f64), b.to(f64)).to(i32);
      for_each_instruction_set([&] {
        EXPECT_TRUE(matches(int_mm(a, b), want));
        EXPECT_TRUE(matches(int_mm(a, b.contiguous()), want));
      });
    }
  }
  error_from(ErrorKind::type, [] { int_mm(ones({2, 2}), ones({2, 2}, i8)); });
}

}  // namespace
}  // namespace lt::test
