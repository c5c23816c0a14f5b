// What an imported model computes, and with which kernels.

#include <limits>

#include "onnx/running.h"

namespace lt::test_onnx {
namespace {

using test::counted;
using test::floats;
using test::longs;
using test::matches;
using test::values;
using test_files::throws;
using testing::ElementsAre;
using testing::HasSubstr;

OnnxModel scaling() {
  return opened(model(input("x", {"n", 2}) + reals("w", {2}, {2, 3}) +
                      node("Mul", {"x", "w"}, {"y"}, field(3, "/layer/Mul")) + output("y")));
}

TEST(OnnxModel, FusesWithTheCodeAroundIt) {
  const OnnxModel imported = scaling();
  const Function f =
      compile([&](const Tensor& x) { return imported({x + 1})[0] - 1; }, imported.inputs());
  const Tensor x = ones({3, 2});
  eval({x});
  EXPECT_EQ(counted(&Metrics::kernel_launches, [&] { f({x}); }), 1);
  EXPECT_THAT(values(f({x})[0][2]), ElementsAre(3, 5));
}

TEST(OnnxModel, TakesOnlyAValueTimesItsOwnSigmoidForSilu) {
  const auto gated = [](const std::string& factor) {
    return opened(model(input("x", {3}) + input("z", {3}) + node("Sigmoid", {"x"}, {"s"}) +
                        node("Mul", {"s", factor}, {"y"}) + output("y")));
  };
  const Tensors inputs = {floats({-2.3F, 0.7F, 3.1F}), floats({1, 2, 3})};
  EXPECT_TRUE(matches(result_of(gated("x"), inputs), silu(inputs[0])));
  EXPECT_TRUE(matches(result_of(gated("z"), inputs), sigmoid(inputs[0]) * inputs[1]));
}

TEST(OnnxModel, ReplacesWeightsForOneCall) {
  const OnnxModel imported = scaling();
  NamedTensors weights = imported.weights();
  const Tensor weight = weights.at("w");
  weight += 10;
  weights.set("w", weight);
  EXPECT_THAT(values(imported({ones({1, 2})}, weights)[0]), ElementsAre(12, 13));
  EXPECT_THAT(values(imported({ones({1, 2})})[0]), ElementsAre(2, 3));
  weights.set("w", ones({3}));
  EXPECT_THAT([&] { imported({ones({1, 2})}, weights); }, throws(ErrorKind::shape, R"("w")"));
}

TEST(OnnxModel, NamesTheNodeWhereItWouldNameALine) {
  EXPECT_THAT(explain(scaling().compile()), HasSubstr("/layer/Mul"));
  const OnnxModel lookup =
      opened(model(input("i", {1}, kInt64) + reals("table", {2}, {2, 3}) +
                   node("Gather", {"table", "i"}, {"y"}, field(3, "/embed")) + output("y")));
  EXPECT_THAT([&] { values(lookup.compile()({longs({2})})[0]); },
              throws(ErrorKind::index, "/embed"));
}

TEST(OnnxModel, SizeArithmeticNeedsNoWait) {
  // x.reshape(2 * n, 3)[:n]
  const Function f =
      opened(model(input("x", {"n", 6}) + list("zero", {0}) + list("two", {2}) +
                   list("three", {3}) + node("Shape", {"x"}, {"shape"}) +
                   node("Gather", {"shape", "zero"}, {"n"}) + node("Mul", {"n", "two"}, {"rows"}) +
                   node("Concat", {"rows", "three"}, {"to"}, integer("axis", 0)) +
                   node("Reshape", {"x", "to"}, {"r"}) + node("Slice", {"r", "zero", "n"}, {"y"}) +
                   output("y")))
          .compile();
  for (const std::int64_t n : {1, 5}) {
    const Tensor x = arange(n * 6).to(f32).reshape({n, 6});
    eval({x});
    Tensor y;
    EXPECT_EQ(counted(&Metrics::host_syncs, [&] { y = f({x})[0]; }), 0);
    EXPECT_TRUE(matches(y, x.reshape({2 * n, 3}).narrow(0, 0, n)));
  }
}

TEST(OnnxModel, TakesSizesOfEitherSignFromData) {
  const OnnxModel imported =
      opened(model(input("x", {"n"}) + input("from", {1}, kInt64) + input("to", {1}, kInt64) +
                   node("Slice", {"x", "from", "to"}, {"y"}) + output("y")));
  const Tensor x = floats({0, 1, 2, 3});
  EXPECT_THAT(values(result_of(imported, {x, longs({1}), longs({-1})})), ElementsAre(1, 2));
  EXPECT_THAT(values(result_of(imported, {x, longs({-1}), longs({INT64_MAX})})), ElementsAre(3));
}

TEST(OnnxModel, AlignsCornersAsTheModelsProducerDid) {
  const Bytes file =
      model(input("x", {4}) + reals("scale", {1}, {0.6F}) +
            node("Resize", {"x", "", "scale"}, {"y"},
                 text("mode", "linear") + text("coordinate_transformation_mode", "align_corners")) +
            output("y"));
  const Tensor x = floats({1, 2, 3, 4});
  EXPECT_TRUE(matches(result_of(opened(file + field(2, "pytorch")), {x}), floats({1, 4})));
  EXPECT_THAT([&] { opened(file)({x}); }, throws(ErrorKind::unsupported, "align_corners"));
}

TEST(OnnxModel, UnpoolsToWhereTheMaximaWere) {
  const Bytes window = integers("kernel_shape", {2}) + integers("strides", {2});
  const OnnxModel imported =
      opened(model(input("x", {1, 2, "n"}) + node("MaxPool", {"x"}, {"top", "at"}, window) +
                   node("Shape", {"x"}, {"shape"}) +
                   node("MaxUnpool", {"top", "at", "shape"}, {"y"}, window) + output("y")) +
             field(2, "pytorch"));
  EXPECT_THAT(values(result_of(imported, {floats({1, 2, 3, 5, 4, 6}).view({1, 2, 3})})),
              ElementsAre(0, 2, 0, 5, 0, 0));
}

TEST(OnnxModel, UnbindsAsExportersWriteIt) {
  const OnnxModel imported =
      opened(model(input("x", {"n", 2}) + scalar("one", 1) +
                   node("SplitToSequence", {"x", "one"}, {"rows"}, integer("keepdims", 0)) +
                   node("SequenceAt", {"rows", "one"}, {"y"}) + output("y")));
  EXPECT_TRUE(matches(result_of(imported, {floats({1, 2, 3, 4}).view({2, 2})}), floats({3, 4})));
}

TEST(OnnxModel, CompilesTheSqueezeOfASliceOfOne) {
  const OnnxModel imported = opened(
      model(input("x", {"n"}) + list("zero", {0}) + list("one", {1}) +
            node("Slice", {"x", "zero", "one"}, {"first"}) + node("Shape", {"first"}, {"size"}) +
            node("Equal", {"size", "one"}, {"flag"}) +
            node("If", {"flag"}, {"y"},
                 body("then_branch", node("Squeeze", {"first", "zero"}, {"t"}) + output("t")) +
                     body("else_branch", output("first"))) +
            output("y")));
  EXPECT_TRUE(matches(result_of(imported, {floats({7, 8})}), floats({7})[0]));
  EXPECT_THAT([&] { imported.compile()({zeros({0})}); }, throws(ErrorKind::shape, "lazily"));
}

TEST(OnnxModel, RefusesACausalMaskWithNoDefinedCorner) {
  const OnnxModel imported = opened(
      model(input("q", {1, 1, 1}) + input("v", {1, 2, 1}) +
            node("MultiHeadAttention", {"q", "v", "v"}, {"y"},
                 domain("com.microsoft") + integer("num_heads", 1) + integer("unidirectional", 1)) +
            output("y")));
  EXPECT_THAT([&] { imported.compile(); }, throws(ErrorKind::unsupported, "as many queries"));
}

TEST(OnnxModel, LoopsAsOftenAsItsInputSays) {
  const Bytes turn = input("i", {}, kInt64) + input("go", {}, kBool) + input("s", {2}) +
                     node("Add", {"s", "x"}, {"next"}) + output("go") + output("next") +
                     output("s");
  const OnnxModel imported = opened(
      model(input("x", {2}) + input("turns", {}, kInt64) +
            node("Loop", {"turns", "", "x"}, {"last", "all"}, body("body", turn)) + output("all")));
  for (const std::int64_t turns : {0, 3})
    EXPECT_TRUE(matches(result_of(imported, {floats({1, 2}), full({}, turns)}),
                        (arange(turns) + 1).unsqueeze(1) * floats({1, 2})));
}

TEST(OnnxModel, UnrollsAShortLoopWhoseRankGrows) {
  const Bytes turn = input("i", {}, kInt64) + input("go", {}, kBool) + input("s", {2}) +
                     node("Unsqueeze", {"s", "i"}, {"next"}) + output("go") + output("next");
  const OnnxModel imported =
      opened(model(input("x", {2}) + scalar("turns", 2) +
                   node("Loop", {"turns", "", "x"}, {"y"}, body("body", turn)) + output("y")));
  EXPECT_TRUE(matches(result_of(imported, {floats({1, 2})}), floats({1, 2}).view({1, 1, 2})));
}

TEST(OnnxModel, BranchesOfDifferentRanksRunLazily) {
  const OnnxModel imported =
      opened(model(input("x", {1, 2}) + input("flag", {}, kBool) +
                   node("If", {"flag"}, {"y"},
                        body("then_branch", node("Squeeze", {"x"}, {"t"}) + output("t")) +
                            body("else_branch", output("x"))) +
                   output("y")));
  EXPECT_EQ(imported({ones({1, 2}), ones({}, boolean)})[0].rank(), 1);
  EXPECT_EQ(imported({ones({1, 2}), zeros({}, boolean)})[0].rank(), 2);
  EXPECT_THAT([&] { imported.compile(); }, throws(ErrorKind::trace, "lazily"));
}

class OnnxAttention : public testing::Test {
 protected:
  /// `middle` leads from "scores" to "weights".
  static OnnxModel around(const Bytes& middle, const Bytes& more_outputs = "") {
    return opened(model(input("q", {2, "n", 8}) + input("k", {2, 8, "n"}) +
                        input("v", {2, "n", 8}) + input("mask", {"n", "n"}) +
                        reals("four", {}, {4}) + node("MatMul", {"q", "k"}, {"scores"}) + middle +
                        node("MatMul", {"weights", "v"}, {"y"}) + output("y") + more_outputs));
  }
  static Bytes usual(std::int64_t axis = -1) {
    return node("Div", {"scores", "four"}, {"scaled"}) + node("Add", {"scaled", "mask"}, {"sum"}) +
           node("Softmax", {"sum"}, {"weights"}, integer("axis", axis));
  }
  Tensors inputs() const { return {q, k, v, mask}; }
  Tensor masked() const { return matmul(q, k) / 4 + mask; }

  test::Random random{1};
  Tensor q = test::random_tensor(random, {2, 5, 8});
  Tensor k = test::random_tensor(random, {2, 8, 5});
  Tensor v = test::random_tensor(random, {2, 5, 8});
  Tensor mask = test::random_tensor(random, {5, 5});
};

TEST_F(OnnxAttention, IsRecognised) {
  const OnnxModel imported = around(usual());
  EXPECT_TRUE(matches(result_of(imported, inputs()), matmul(softmax(masked(), -1), v), 1e-5));
  EXPECT_THAT(explain(imported.compile()), HasSubstr("Attention"));
}

TEST_F(OnnxAttention, KeepsTheNanOfARowWithoutKeys) {
  mask[1].fill_(-std::numeric_limits<double>::infinity());
  EXPECT_TRUE(
      matches(result_of(around(usual()), inputs()), matmul(softmax(masked(), -1), v), 1e-5));
}

TEST_F(OnnxAttention, HeedsTheAxisOfTheSoftmax) {
  EXPECT_TRUE(
      matches(result_of(around(usual(1)), inputs()), matmul(softmax(masked(), 1), v), 1e-5));
}

TEST_F(OnnxAttention, ServesASecondReader) {
  const Tensors results = around(usual(), output("weights") + output("scores")).compile()(inputs());
  EXPECT_TRUE(matches(results[1], softmax(masked(), -1), 1e-5));
  EXPECT_TRUE(matches(results[2], matmul(q, k), 1e-5));
}

TEST_F(OnnxAttention, HeedsTheOrderOfScaleAndMask) {
  const OnnxModel imported =
      around(node("Add", {"scores", "mask"}, {"sum"}) + node("Div", {"sum", "four"}, {"scaled"}) +
             node("Softmax", {"scaled"}, {"weights"}));
  EXPECT_TRUE(matches(result_of(imported, inputs()),
                      matmul(softmax((matmul(q, k) + mask) / 4, -1), v), 1e-5));
}

TEST_F(OnnxAttention, HidesANanKeyFromTheQueriesThatDoNotSeeIt) {
  const OnnxModel imported = around(reals("lowest", {}, {std::numeric_limits<float>::lowest()}) +
                                    node("Less", {"mask", "four"}, {"visible"}) +
                                    node("Where", {"visible", "scores", "lowest"}, {"filled"}) +
                                    node("Softmax", {"filled"}, {"weights"}));
  mask.narrow(0, 0, 4).select(1, 4).fill_(9);
  k.select(2, 4).fill_(std::numeric_limits<double>::quiet_NaN());
  const Tensor y = result_of(imported, inputs());
  const Tensor without = matmul(softmax(matmul(q, k.narrow(2, 0, 4)), -1), v.narrow(1, 0, 4));
  EXPECT_TRUE(matches(y.narrow(1, 0, 4), without.narrow(1, 0, 4), 1e-5));
  EXPECT_TRUE(isnan(y.select(1, 4)).all().item<bool>());
}

TEST_F(OnnxAttention, DoesNotTakeAFiniteFillForAMask) {
  const OnnxModel imported = around(node("Less", {"mask", "four"}, {"hidden"}) +
                                    node("Where", {"hidden", "four", "scores"}, {"filled"}) +
                                    node("Softmax", {"filled"}, {"weights"}));
  EXPECT_TRUE(matches(result_of(imported, inputs()), matmul(full({2, 5, 5}, 0.2), v), 1e-5));
}

}  // namespace
}  // namespace lt::test_onnx
