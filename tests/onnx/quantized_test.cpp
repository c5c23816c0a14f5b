// Quantised operators and narrow integers, against their definitions in wider arithmetic.

#include <limits>

#include "onnx/running.h"

namespace lt::test_onnx {
namespace {

using test::floats;
using test::longs;
using test::matches;
using test::values;
using test_files::throws;
using testing::ElementsAre;

Tensor less(const Tensor& codes, const Tensor& zero) { return codes.to(f64) - zero.to(f64); }

TEST(OnnxIntegers, ProductIsExactAtTheEndsOfBothTypes) {
  // Neither 16 bits nor f32 hold these sums.
  const OnnxModel imported =
      opened(model(input("a", {"n", 1001}, kUint8) + constant("b", full({1001, 1}, -127, i8)) +
                   node("MatMulInteger", {"a", "b"}, {"y"}) + output("y")));
  EXPECT_TRUE(
      matches(result_of(imported, {full({1, 1001}, 255, u8)}), full({1, 1}, -32417385, i32)));
}

TEST(OnnxIntegers, ProductTakesAZeroPointForEachRowAndColumn) {
  const Tensor a = codes({2, 3, 9}, u8, 1);
  const Tensor b = codes({9, 5}, i8, 2);
  const Tensor a_zero = codes({3}, u8, 3);
  const Tensor b_zero = codes({5}, i8, 4);
  const OnnxModel imported = opened(model(
      input("a", {"n", 3, 9}, kUint8) + constant("b", b) + constant("az", a_zero) +
      constant("bz", b_zero) + node("MatMulInteger", {"a", "b", "az", "bz"}, {"y"}) + output("y")));
  EXPECT_TRUE(matches(result_of(imported, {a}),
                      matmul(less(a, a_zero.unsqueeze(1)), less(b, b_zero)).to(i32)));
}

TEST(OnnxIntegers, RefusesParametersThatDoNotFit) {
  const auto expect_refused = [](const Bytes& graph, const std::string& message) {
    EXPECT_THAT([&] { opened(model(graph + output("y"))).compile(); },
                throws(ErrorKind::shape, message));
  };
  expect_refused(input("x", {3, 32}) + constant("s", ones({3, 8})) +
                     node("QuantizeLinear", {"x", "s"}, {"y"}, integer("block_size", 16)),
                 "for each block");
  expect_refused(input("x", {3, 32}, kInt8) + constant("s", ones({3, 2})) +
                     constant("z", ones({3, 7}, i8)) +
                     node("DequantizeLinear", {"x", "s", "z"}, {"y"}, integer("block_size", 16)),
                 "zero points");
  expect_refused(input("codes", {1, 4, 3, 3}, kInt8) + constant("s", ones({})) +
                     constant("filter", ones({1, 4, 1, 1}, i8)) + constant("b", ones({5})) +
                     node("DequantizeLinear", {"codes", "s"}, {"x"}) +
                     node("DequantizeLinear", {"filter", "s"}, {"w"}) +
                     node("Conv", {"x", "w", "b"}, {"y"}),
                 "a bias for each filter");
}

TEST(OnnxIntegers, QuantisesAnEmptyBatch) {
  const OnnxModel imported = opened(model(
      input("x", {"n", 4}) + node("DynamicQuantizeLinear", {"x"}, {"y", "s", "z"}) + output("y")));
  EXPECT_TRUE(matches(result_of(imported, {ones({0, 4})}), ones({0, 4}, u8)));
}

TEST(OnnxIntegers, ConvolutionPadsWithTheZeroPoint) {
  const Tensor x = codes({2, 4, 6, 5}, u8, 1);
  const Tensor x_zero = full({}, 200, u8);
  const Tensor w_zero = codes({8}, i8, 2);
  for (const std::int64_t groups : {1, 2, 4}) {
    const Tensor w = codes({8, 4 / groups, 3, 2}, i8, 3);
    const OnnxModel imported =
        opened(model(input("x", {"n", 4, "h", "w"}, kUint8) + constant("w", w) +
                     constant("xz", x_zero) + constant("wz", w_zero) +
                     node("ConvInteger", {"x", "w", "xz", "wz"}, {"y"},
                          integer("group", groups) + integers("pads", {1, 0, 2, 1}) +
                              integers("strides", {2, 1}) + integers("dilations", {1, 2})) +
                     output("y")));
    const Tensor want = conv2d(pad(less(x, x_zero), {0, 1, 1, 2}),
                               less(w, w_zero.view({8, 1, 1, 1})), {}, {2, 1}, 0, {1, 2}, groups)
                            .to(i32);
    EXPECT_TRUE(matches(result_of(imported, {x}), want));
    EXPECT_TRUE(matches(imported.compile({.precision = Precision::int8})({x})[0], want));
  }
}

TEST(OnnxIntegers, QdqProductHeedsTheAxesOfItsScales) {
  const Tensor a = codes({4, 4}, u8, 1);
  const Tensor b = codes({4, 4}, i8, 2);
  const Tensor scales = floats({0.5F, 0.25F, 0.125F, 1});
  const Tensor zero = codes({4}, u8, 3);
  for (const std::int64_t a_axis : {0, 1}) {
    for (const std::int64_t b_axis : {0, 1}) {
      const OnnxModel imported = opened(
          model(input("a", {4, 4}, kUint8) + constant("b", b) + constant("s", scales) +
                constant("z", zero) +
                node("DequantizeLinear", {"a", "s", "z"}, {"x"}, integer("axis", a_axis)) +
                node("DequantizeLinear", {"b", "s"}, {"w"}, integer("axis", b_axis)) +
                node("Gemm", {"x", "w"}, {"y"}, integer("transB", 1)) + output("y") + output("x")));
      const Tensor x = less(a, zero.unsqueeze(1 - a_axis)).to(f32) * scales.unsqueeze(1 - a_axis);
      const Tensors results = results_of(imported, {a});
      EXPECT_TRUE(matches(results[0], linear(x, b * scales.unsqueeze(1 - b_axis))));
      EXPECT_TRUE(matches(results[1], x));
    }
  }
}

TEST(OnnxIntegers, QdqSumsAreRoundedOnlyOnce) {
  const Tensor a = codes({3, 200, 1}, u8, 1);
  const Tensor b = codes({5, 200, 1}, i8, 2);
  const Tensors results = results_of(
      opened(model(
          input("a", {"n", 200, 1}, kUint8) + constant("b", b) + reals("s", {}, {0.1F}) +
          reals("one", {}, {1}) + node("Flatten", {"a"}, {"flat_a"}) +
          node("Flatten", {"b"}, {"flat_b"}) + node("DequantizeLinear", {"a", "s"}, {"x"}) +
          node("DequantizeLinear", {"b", "one"}, {"w"}) +
          node("DequantizeLinear", {"flat_a", "s"}, {"flat_x"}) +
          node("DequantizeLinear", {"flat_b", "one"}, {"flat_w"}) +
          node("Gemm", {"flat_x", "flat_w"}, {"product"}, integer("transB", 1)) +
          node("Conv", {"x", "w"}, {"convolution"}) + output("product") + output("convolution"))),
      {a});
  const Tensor want = linear(a.flatten(1).to(f64), b.flatten(1).to(f64)).to(f32) * floats({0.1F});
  EXPECT_TRUE(matches(results[0], want));
  EXPECT_TRUE(matches(results[1].flatten(1), want));
}

TEST(OnnxIntegers, DynamicRangeLeavesOutNan) {
  const OnnxModel imported =
      opened(model(input("x", {4}) + node("DynamicQuantizeLinear", {"x"}, {"y", "scale", "zero"}) +
                   output("y") + output("scale")));
  const Tensors results =
      results_of(imported, {floats({-10, std::numeric_limits<float>::quiet_NaN(), 4, 500})});
  EXPECT_THAT(values(results[0]), ElementsAre(0, 0, 7, 255));
  EXPECT_THAT(values(results[1]), ElementsAre(2));
}

TEST(OnnxIntegers, WeightIsNeverWidened) {
  constexpr std::int64_t kWidth = 1024;
  const Tensor weight = codes({kWidth, kWidth}, i8, 1);
  const OnnxModel imported = opened(model(
      input("ids", {1}, kInt64) + constant("w", weight) + reals("s", {}, {1.0F / 128}) +
      node("DequantizeLinear", {"w", "s"}, {"table"}) + node("Gather", {"table", "ids"}, {"x"}) +
      node("Gemm", {"x", "table"}, {"y"}, integer("transB", 1)) + output("y")));
  Tensor y;
  EXPECT_LT(test::extra_bytes([&] { y = result_of(imported, {longs({7})}); }), 3 * kWidth * kWidth);
  EXPECT_TRUE(matches(y[0], matmul(weight / 128, weight[7] / 128), 1e-5));
}

TEST(OnnxIntegers, QdqProductThatWouldOverflowStaysReal) {
  const OnnxModel imported =
      opened(model(input("a", {1, "k"}, kUint8) + reals("s", {}, {1}) +
                   node("DequantizeLinear", {"a", "s"}, {"x"}) +
                   node("Gemm", {"x", "x"}, {"y"}, integer("transB", 1)) + output("y")));
  EXPECT_TRUE(matches(result_of(imported, {full({1, 1 << 17}, 128, u8)}), full({1, 1}, 0x1p31)));
}

TEST(OnnxIntegers, QdqConvolutionHeedsTheAxesOfItsScales) {
  const Tensor x = codes({1, 2, 7}, i8, 1);
  const Tensor w = codes({2, 2, 3}, i8, 2);
  const Tensor scales = floats({0.5F, 0.25F});
  for (const std::int64_t axis : {0, 1}) {
    const OnnxModel imported =
        opened(model(input("a", {1, 2, "n"}, kInt8) + constant("b", w) + constant("s", scales) +
                     reals("two", {}, {2}) + constant("z", full({}, -3, i8)) +
                     node("DequantizeLinear", {"a", "two", "z"}, {"x"}) +
                     node("DequantizeLinear", {"b", "s"}, {"w"}, integer("axis", axis)) +
                     node("Conv", {"x", "w", "s"}, {"y"}, integers("pads", {1, 1})) + output("y")));
    EXPECT_TRUE(matches(
        result_of(imported, {x}),
        conv1d((x.to(f32) + 3) * 2, w * scales.view({2 - axis, 1 + axis, 1}), scales, 1, 1)));
  }
}

/// A table of 4-bit embeddings, which the last layer reads as well.
class OnnxTiedWeight : public testing::Test {
 protected:
  OnnxModel with_block(std::int64_t block) {
    const Shape groups = {5, (40 + block - 1) / block};
    const Tensor scales = (codes(groups, u8, 2).to(f32) + 1) / 256;
    const Tensor zero = codes(groups, i8, 3) >> 4;
    const auto spread = [&](const Tensor& x) {
      return repeat_interleave(x.to(f32), block, 1).narrow(1, 0, 40);
    };
    table = (weight - spread(zero)) * spread(scales);
    return opened(model(
        input("ids", {"n"}, kInt64) + nibbles("w", weight) + constant("s", scales) +
            nibbles("z", zero) +
            node("DequantizeLinear", {"w", "s", "z"}, {"table"}, integer("block_size", block)) +
            node("Gather", {"table", "ids"}, {"x"}) + node("Transpose", {"table"}, {"head"}) +
            node("MatMul", {"x", "head"}, {"y"}) + output("y"),
        21));
  }
  Tensor wanted() const { return linear(embedding(table, longs({1, 4})), table); }

  Tensor weight = codes({5, 40}, i8, 1) >> 4;
  Tensor ids = longs({1, -1});
  Tensor table;
};

TEST_F(OnnxTiedWeight, ServesBothReaders) {
  const OnnxModel imported = with_block(16);
  EXPECT_TRUE(matches(result_of(imported, {ids}), wanted(), 1e-5));
  EXPECT_THAT([&] { values(imported({longs({5})})[0]); }, throws(ErrorKind::index, "x"));
}

TEST_F(OnnxTiedWeight, MayHaveBlocksOfAnySize) {
  const OnnxModel imported = with_block(6);
  EXPECT_TRUE(matches(result_of(imported, {ids}), wanted(), 1e-5));
}

TEST_F(OnnxTiedWeight, CanBeReplacedAfterItWasPacked) {
  const OnnxModel imported = with_block(32);
  EXPECT_TRUE(matches(imported({ids})[0], wanted(), 1e-5));
  EXPECT_TRUE(
      matches(imported({ids}, {{"s", imported.weights().at("s") * 2}})[0], wanted() * 4, 1e-5));
}

TEST(OnnxNarrowIntegers, AreReadFromBytesAndFromLists) {
  const OnnxModel imported =
      opened(model(initializer("raw", kInt4, {3}, field(9, "\x8F\x07")) +
                       initializer("listed", kUint4, {3}, number(5, 0x8F) + number(5, 7)) +
                       initializer("pairs", kInt2, {5}, field(9, "\xE4\x02")) + output("raw") +
                       output("listed") + output("pairs"),
                   25));
  const Tensors results = imported({});
  EXPECT_THAT(values(results[0]), ElementsAre(-1, -8, 7));
  EXPECT_THAT(values(results[1]), ElementsAre(15, 8, 7));
  EXPECT_THAT(values(results[2]), ElementsAre(0, 1, -2, -1, -2));
  EXPECT_THAT([] { opened(model(initializer("w", kInt4, {3}, field(9, "abc")) + output("w"))); },
              throws(ErrorKind::format, "needs 2 bytes, but has 3"));
}

TEST(OnnxNarrowIntegers, CastWrapsAndQuantizeSaturates) {
  const OnnxModel imported = opened(model(
      input("x", {4}) + reals("s", {}, {1}) + list("nine", {9}) + nibbles("z", full({1}, 1, i8)) +
          node("Squeeze", {"z"}, {"zero"}) + node("Cast", {"x"}, {"cast"}, integer("to", kInt4)) +
          node("QuantizeLinear", {"x", "s", "zero"}, {"signed"}) +
          node("QuantizeLinear", {"x", "s"}, {"unsigned"}, integer("output_dtype", kUint4)) +
          node("Cast", {"nine"}, {"folded"}, integer("to", kInt4)) + output("cast") +
          output("signed") + output("unsigned") + output("folded"),
      21));
  const Tensors results = results_of(imported, {floats({-10, 2.5F, 3.5F, 17})});
  EXPECT_THAT(values(results[0]), ElementsAre(6, 2, 4, 1));
  EXPECT_THAT(values(results[1]), ElementsAre(-8, 3, 5, 7));
  EXPECT_THAT(values(results[2]), ElementsAre(0, 2, 4, 15));
  EXPECT_THAT(values(results[3]), ElementsAre(-7));
}

TEST(OnnxNarrowIntegers, AreNotTakenForBytes) {
  const OnnxModel imported =
      opened(model(input("x", {2}, kInt4) + node("Add", {"x", "x"}, {"y"}) + output("y"), 21));
  EXPECT_THAT([&] { imported.compile(); }, throws(ErrorKind::unsupported, "integers of 4 bits"));
}

TEST(OnnxIntegers, QuantisedLstmIsThePlainOneWhereNothingIsRounded) {
  // Whole numbers from 0 to 255 are their own codes.
  const Tensor x = floats({255, 3, 70}).view({1, 1, 3});
  const Tensor hidden = floats({255, 9, 40, 255}).view({2, 1, 2});
  const Tensor w = codes({2, 3, 8}, i8, 1);
  const Tensor r = codes({2, 2, 8}, i8, 2);
  const Tensor scales = floats({0x1p-14F, 0x1p-15F});
  const Tensor zero = codes({2}, i8, 3);
  const auto real = [&](const Tensor& weight) {
    return (less(weight, zero.view({2, 1, 1})).to(f32) * scales.view({2, 1, 1})).transpose(1, 2);
  };
  const Bytes attributes = integer("hidden_size", 2) + text("direction", "bidirectional");
  const Tensors results = results_of(
      opened(model(input("x", {"n", 1, 3}) + constant("h", hidden) +
                   constant("b", codes({2, 16}, i8, 4) / 128) + constant("w", w) +
                   constant("r", r) + constant("s", scales) + constant("z", zero) +
                   constant("real_w", real(w)) + constant("real_r", real(r)) +
                   node("DynamicQuantizeLSTM",
                        {"x", "w", "r", "b", "", "h", "", "", "s", "z", "s", "z"}, {"y"},
                        attributes + domain("com.microsoft")) +
                   node("LSTM", {"x", "real_w", "real_r", "b", "", "h"}, {"plain"}, attributes) +
                   output("y") + output("plain"))),
      {x});
  EXPECT_TRUE(matches(results[0], results[1], 1e-6));
}

TEST(OnnxIntegers, QuantisedLstmScalesOnlyTheStatesOfExamplesThatGoOn) {
  const auto run = [](const Tensor& x, const Tensor& hidden, const Tensor& lengths) {
    return results_of(
        opened(model(constant("x", x) + constant("h", hidden) + constant("n", lengths.to(i32)) +
                     constant("w", codes({2, 3, 8}, i8, 1)) +
                     constant("r", codes({2, 2, 8}, i8, 2)) +
                     constant("s", floats({0.01F, 0.02F})) + constant("z", codes({2}, i8, 3)) +
                     node("DynamicQuantizeLSTM",
                          {"x", "w", "r", "", "n", "h", "", "", "s", "z", "s", "z"}, {"y"},
                          integer("hidden_size", 2) + text("direction", "bidirectional") +
                              domain("com.microsoft")) +
                     output("y"))),
        {})[0];
  };
  // The second example is empty, and its state has the range of the first's. The steps after the
  // first's end hold the largest inputs.
  const Tensor x = codes({4, 1, 3}, i8, 4) / 128;
  const Tensor padded = cat({x, full({2, 1, 3}, 50.0)}).expand({6, 2, 3});
  const Tensor hidden = floats({9, -7, 8, -6}).view({2, 1, 2});
  EXPECT_TRUE(
      matches(run(padded, hidden.expand({2, 2, 2}), longs({4, 0})).narrow(0, 0, 4).narrow(2, 0, 1),
              run(x, hidden, longs({4})), 1e-6));
}

TEST(OnnxIntegers, NanGetsTheLowestCode) {
  const Tensors results = results_of(
      opened(model(input("x", {2}) + constant("s", ones({})) + constant("z", full({}, 5, i8)) +
                   node("QuantizeLinear", {"x", "s", "z"}, {"y"}) + output("y"))),
      {floats({NAN, 2})});
  EXPECT_TRUE(matches(results[0], longs({-128, 7}).to(i8)));
}

}  // namespace
}  // namespace lt::test_onnx
