// The operators of ONNX Runtime's language models.

#include "onnx/running.h"

namespace lt::test_onnx {
namespace {

using test::longs;
using test::matches;
using test::values;
using test_files::throws;
using testing::ElementsAre;

Bytes microsoft(const std::string& op, const Names& inputs, const Names& outputs,
                const Bytes& attributes) {
  return node(op, inputs, outputs, attributes + domain("com.microsoft"));
}

/// Rows of codes in bytes, the first in the lowest bits.
Tensor packed(const Tensor& fields, int bits) {
  const int each = 8 / bits;
  const Tensor whole = pad(fields.to(i64), {0, (each - (fields.size(1) % each)) % each});
  return (whole.unflatten(1, {-1, each}) << (arange(each) * bits)).sum(2).to(u8);
}

Tensor noise(const Shape& shape, unsigned seed) { return codes(shape, i8, seed) / 64; }

TEST(OnnxLanguageModel, MultipliesByWeightsOfFewBits) {
  const Tensor x = noise({2, 40}, 1);
  const Tensor scales = noise({3, 3}, 2);
  const Tensor bias = noise({3}, 3);
  const auto spread = [](const Tensor& numbers) {
    return repeat_interleave(numbers.to(f32), 16, 1);
  };
  for (const int bits : {2, 4, 8}) {
    const Tensor weight = codes({3, 48}, u8, 4) >> (8 - bits);
    const Tensor points = codes({3, 3}, u8, 5) >> (8 - bits);
    const std::map<std::string, Tensor> zeros = {
        {"", full({3, 3}, 1 << (bits - 1))}, {"whole", points}, {"real", points + 0.5}};
    for (const auto& [name, zero] : zeros) {
      const OnnxModel imported = opened(model(
          input("x", {"n", 40}) + constant("w", packed(weight, bits).view({3, 3, -1})) +
          constant("s", scales.flatten()) + constant("whole", packed(points, bits).flatten()) +
          constant("real", points + 0.5) + constant("b", bias) +
          microsoft("MatMulNBits", {"x", "w", "s", name, "", "b"}, {"y"},
                    integer("K", 40) + integer("N", 3) + integer("bits", bits) +
                        integer("block_size", 16)) +
          output("y")));
      EXPECT_TRUE(matches(
          result_of(imported, {x}),
          linear(x, ((weight - spread(zero)) * spread(scales)).narrow(1, 0, 40), bias), 1e-5));
    }
  }
}

TEST(OnnxLanguageModel, KeepsFourBitsAtTheirSize) {
  constexpr int kWidth = 1024;
  const std::int64_t before = metrics().live_bytes;
  const Function f =
      opened(model(input("x", {1, kWidth}) + constant("w", full({kWidth, 8, 64}, 0x9A, u8)) +
                   constant("s", ones({kWidth, 8})) +
                   microsoft(
                       "MatMulNBits", {"x", "w", "s"}, {"y"},
                       integer("K", kWidth) + integer("N", kWidth) + integer("block_size", 128)) +
                   output("y")))
          .compile();
  EXPECT_LT(metrics().live_bytes - before, kWidth * kWidth * 3 / 4);
  EXPECT_TRUE(matches(f({ones({1, kWidth})})[0], full({1, kWidth}, 1536.0)));
}

TEST(OnnxLanguageModel, GathersFromATableOfFewBits) {
  const Tensor table = codes({3, 32}, u8, 1) >> 4;
  const Tensor scales = noise({3, 2}, 2);
  const auto gather = [&](const Bytes& data, std::int64_t axis) {
    return result_of(
        opened(model(input("ids", {2}, kInt64) + data + constant("s", scales) +
                     microsoft("GatherBlockQuantized", {"w", "ids", "s"}, {"y"},
                               integer("block_size", 16) + integer("gather_axis", axis)) +
                     output("y"))),
        {longs({-1, 1})});
  };
  const Tensor factors = repeat_interleave(scales, 16, 1);
  // Packed bytes are centred on 8, and a narrow type on 0.
  EXPECT_TRUE(matches(gather(constant("w", packed(table, 4)), 0),
                      embedding((table.to(f32) - 8) * factors, longs({2, 1}))));
  EXPECT_TRUE(matches(gather(nibbles("w", table), 0), embedding(table * factors, longs({2, 1}))));
  EXPECT_TRUE(
      matches(gather(nibbles("w", table), 1), index_select(table * factors, 1, longs({31, 1}))));
}

/// Position p is a turn by p right angles.
Bytes right_angles() {
  return reals("cos", {4, 2}, {1, 1, 0, 0, -1, -1, 0, 0}) +
         reals("sin", {4, 2}, {0, 0, 1, 1, 0, 0, -1, -1});
}

TEST(OnnxLanguageModel, RotatesFromAFirstPosition) {
  const auto rotate = [](std::int64_t interleaved) {
    return values(
        result_of(opened(model(input("x", {1, "n", 4}) + list("first", {1}) + right_angles() +
                               microsoft("RotaryEmbedding", {"x", "first", "cos", "sin"}, {"y"},
                                         integer("interleaved", interleaved)) +
                               output("y"))),
                  {(arange(8) + 1).to(f32).view({1, 2, 4})}));
  };
  EXPECT_THAT(rotate(0), ElementsAre(-3, -4, 1, 2, -5, -6, -7, -8));
  EXPECT_THAT(rotate(1), ElementsAre(-2, 1, -4, 3, -5, -6, -7, -8));
}

/// Two heads of queries share one of keys, in two examples of four tokens.
class OnnxGroupedAttention : public testing::Test {
 protected:
  static OnnxModel layer(const Bytes& attributes, const Names& more_inputs = {}) {
    Names inputs = {"qkv", "", "", "past_k", "past_v", "last", "total"};
    inputs.insert(inputs.end(), more_inputs.begin(), more_inputs.end());
    return opened(
        model(input("qkv", {2, "n", 16}) + input("past_k", {2, 1, "past", 4}) +
              input("past_v", {2, 1, "past", 4}) + input("last", {2}, kInt32) +
              input("total", {}, kInt32) + right_angles() +
              microsoft("GroupQueryAttention", inputs, {"y", "k", "v"},
                        integer("num_heads", 2) + integer("kv_num_heads", 1) + attributes) +
              output("y") + output("k") + output("v")));
  }
  static Tensors prompt(const OnnxModel& imported, const Tensor& tokens, const Tensor& lengths) {
    return results_of(imported, {tokens, zeros({2, 1, 0, 4}), zeros({2, 1, 0, 4}),
                                 (lengths - 1).to(i32), full({}, tokens.dim(1), i32)});
  }
  Tensor heads(std::int64_t first, std::int64_t count) const {
    return qkv.view({2, 4, 4, 4}).transpose(1, 2).narrow(1, first, count);
  }
  Tensor scores() const { return matmul(heads(0, 2), heads(2, 1).transpose(2, 3)) / 2; }
  Tensor merged(const Tensor& weights) const {
    return matmul(weights, heads(3, 1)).transpose(1, 2).flatten(2);
  }

  Tensor qkv = noise({2, 4, 16}, 1);
  Tensor causal = tril(ones({4, 4}, boolean));
};

TEST_F(OnnxGroupedAttention, SeesOnlyItsWindow) {
  EXPECT_TRUE(matches(prompt(layer(integer("local_window_size", 2)), qkv, longs({4, 4}))[0],
                      merged(softmax(where(triu(causal, -1), scores(), -1e9), -1)), 1e-5));
}

TEST_F(OnnxGroupedAttention, CapsItsScoresAndAddsASink) {
  const Tensor terms = exp(tanh(scores() / 2) * 2) * causal;
  EXPECT_TRUE(matches(
      prompt(layer(integer("softcap", 2) + integer("smooth_softmax", 1)), qkv, longs({4, 4}))[0],
      merged(terms / (terms.sum(-1, /*keepdim=*/true) + 1)), 1e-5));
}

TEST_F(OnnxGroupedAttention, ContinuesPromptsOfDifferentLengths) {
  const OnnxModel imported = layer(integer("do_rotary", 1), {"cos", "sin"});
  const Tensors whole = prompt(imported, qkv, longs({4, 4}));
  const Tensors start = prompt(imported, qkv.narrow(1, 0, 3), longs({3, 1}));
  const auto following = [](const Tensor& x) { return stack({x[0][3], x[1][1]}).unsqueeze(1); };
  for (const std::int64_t room : {0, 3}) {
    const Tensors next = results_of(
        imported, {following(qkv), pad(start[1], {0, 0, 0, room}), pad(start[2], {0, 0, 0, room}),
                   longs({3, 1}).to(i32), full({}, 4, i32)});
    EXPECT_TRUE(matches(next[0], following(whole[0]), 1e-5));
    EXPECT_EQ(next[1].size(2), room == 0 ? 4 : 6);
    EXPECT_TRUE(matches(next[1][1].narrow(1, 0, 2), whole[1][1].narrow(1, 0, 2)));
  }
  EXPECT_TRUE(matches(whole[1].select(2, 2), -heads(2, 1).select(2, 2)));
}

TEST_F(OnnxGroupedAttention, InventsNoKeys) {
  const Tensor past = zeros({2, 1, 1, 4});
  EXPECT_THAT([&] { layer("").compile()({qkv, past, past, full({2}, 6, i32), full({}, 7, i32)}); },
              throws(ErrorKind::shape, "total length"));
}

TEST_F(OnnxGroupedAttention, RefusesWhatItLacks) {
  EXPECT_THAT([] { layer(integer("qk_output", 1)); }, throws(ErrorKind::unsupported, "qk_output"));
  EXPECT_THAT([] { layer("", {"", "", "", "", "", "cos"}).compile(); },
              throws(ErrorKind::unsupported, "input 12"));
}

TEST(OnnxLanguageModel, RefusesReorderedColumns) {
  const OnnxModel imported =
      opened(model(input("x", {1, 16}) + constant("w", zeros({1, 1, 8}, u8)) +
                   reals("s", {1}, {1}) + input("order", {16}, kInt32) +
                   microsoft("MatMulNBits", {"x", "w", "s", "", "order"}, {"y"},
                             integer("K", 16) + integer("N", 1) + integer("block_size", 16)) +
                   output("y")));
  EXPECT_THAT([&] { imported.compile(); }, throws(ErrorKind::unsupported, "g_idx"));
}

}  // namespace
}  // namespace lt::test_onnx
