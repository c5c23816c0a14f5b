#include <gmock/gmock.h>
#include <lt/lt.h>

#include <cstddef>
#include <cstdint>
#include <future>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "decoding/continuation.h"
#include "generate_models.h"
#include "gpt2.h"

namespace generate {
namespace {

using decoding::Cache;
using decoding::Decoder;
using decoding::Ending;
using decoding::Prediction;
using decoding::Request;
using decoding::Sampling;
using lt::ErrorKind;
using lt::test_files::throws;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

TokenIds tokens_of(const Decoder& decoder, const Request& request,
                   Ending expected = Ending::max_tokens) {
  TokenIds tokens;
  Cache cache = decoder.make_cache();
  EXPECT_EQ(
      continue_text(decoder, request, cache, [&](std::int64_t token) { tokens.push_back(token); }),
      expected);
  return tokens;
}

Prediction start(const Decoder& decoder, const TokenIds& prompt, Cache& cache) {
  cache.length = 0;
  return decoder.append(prompt, cache);
}

std::vector<float> logits_of(const Prediction& prediction) {
  return prediction.logits.to_vector<float>();
}

TEST_F(RealGpt2, GreedyTokensEqualPyTorchsWithTwoCompiles) {
  const std::int64_t compiles = lt::metrics().compiles;
  const Decoder decoder(gpt2(load_weights(folder)));
  Cache cache = decoder.make_cache();
  int prompts = 0;
  for (const Reference& reference : references()) {
    if (reference.greedy.empty()) continue;
    ++prompts;
    Prediction last = start(decoder, reference.ids, cache);
    TokenIds tokens{last.token};
    while (tokens.size() < reference.greedy.size()) {
      last = decoder.append({last.token}, cache);
      tokens.push_back(last.token);
    }
    EXPECT_EQ(tokens, reference.greedy) << reference.text;
    const std::vector<float> logits = logits_of(last);
    for (std::size_t i = 0; i < reference.logits.size(); ++i) {
      EXPECT_NEAR(logits[5000 * i], reference.logits[i], 1e-3) << reference.text;
    }
  }
  EXPECT_EQ(prompts, 5);
  EXPECT_EQ(lt::metrics().compiles - compiles, 2);
}

TEST_F(TinyGpt2, EachStepEqualsAFullPassWithTwoCompiles) {
  const std::int64_t compiles = lt::metrics().compiles;
  const Decoder decoder(gpt2(load_weights(folder)));
  Cache cache = decoder.make_cache();
  Cache other = decoder.make_cache();
  TokenIds text{5, 260, 0};
  start(decoder, text, cache);
  while (cache.length < positions) {
    text.push_back(cache.length * 37 % vocabulary);
    EXPECT_THAT(logits_of(decoder.append({text.back()}, cache)),
                Pointwise(FloatNear(1e-4F), logits_of(start(decoder, text, other))));
  }
  EXPECT_EQ(lt::metrics().compiles - compiles, 2);
}

TEST_F(TinyGpt2, WritesTheCacheInPlace) {
  const Decoder decoder(gpt2(load_weights(folder)));
  Cache cache = decoder.make_cache();
  const auto addresses = [&] {
    std::vector<const void*> all;
    all.reserve(cache.tensors.size());
    for (const lt::Tensor& tensor : cache.tensors) all.push_back(tensor.bytes().data());
    return all;
  };
  const std::vector<const void*> before = addresses();
  start(decoder, {1, 2}, cache);
  EXPECT_EQ(addresses(), before);
  decoder.append({3}, cache);
  EXPECT_EQ(addresses(), before);
  for (const lt::Function& function : {decoder.prompt_function(), decoder.step_function()}) {
    EXPECT_THAT(lt::explain(function), testing::Not(HasSubstr("writes to a copy")));
  }
}

TEST_F(TinyGpt2, AStepsTrafficFollowsThePositionAndNotTheCapacity) {
  const Weights weights = load_weights(folder);
  const auto bytes_moved = [&](std::int64_t capacity, std::size_t position) {
    const Decoder decoder(gpt2(weights, capacity));
    Cache cache = decoder.make_cache();
    start(decoder, TokenIds(position, 1), cache);
    const lt::Profiler profiler;
    decoder.append({2}, cache);
    double bytes = 0;
    for (const lt::KernelProfile& kernel : profiler.kernels()) bytes += kernel.bytes;
    return bytes;
  };
  EXPECT_EQ(bytes_moved(positions, 3), bytes_moved(5, 3));
  // Each earlier position is read once: a key and a value in each of two layers.
  EXPECT_EQ(bytes_moved(positions, 13) - bytes_moved(positions, 3), 10 * 4 * width * sizeof(float));
}

TEST_F(TinyGpt2, FunctionsShareTheWeightsAndHalfOnesStayHalfSize) {
  std::map<lt::DType, double> held;
  std::map<lt::DType, std::vector<float>> logits;
  for (const lt::DType dtype : {lt::f32, lt::bf16, lt::f16}) {
    const std::int64_t at_first = lt::metrics().live_bytes;
    const Weights weights = load_weights(folder, dtype);
    const Decoder decoder(gpt2(weights, 4));
    Cache cache = decoder.make_cache();
    start(decoder, {1, 2, 3}, cache);
    const std::int64_t after_prompt = lt::metrics().live_bytes;
    held[dtype] = static_cast<double>(after_prompt - at_first);
    logits[dtype] = logits_of(decoder.append({4}, cache));
    EXPECT_LT(lt::metrics().live_bytes - after_prompt, held[dtype] / 100) << dtype;
  }
  EXPECT_LT(held[lt::bf16], 0.55 * held[lt::f32]);
  EXPECT_LT(held[lt::f16], 0.55 * held[lt::f32]);
  EXPECT_THAT(logits[lt::bf16], Pointwise(FloatNear(0.04F), logits[lt::f32]));
  EXPECT_THAT(logits[lt::f16], Pointwise(FloatNear(0.005F), logits[lt::f32]));
}

TEST_F(TinyGpt2, HoldsALayersMatricesOnceWhenBothFunctionsHaveRun) {
  const Decoder decoder(gpt2(load_weights(folder)));
  Cache cache = decoder.make_cache();
  const std::int64_t loaded = lt::metrics().live_bytes;
  start(decoder, {1, 2, 3}, cache);
  decoder.append({4}, cache);
  // The token table alone stays in both forms, and it is smaller than the matrices of one layer.
  EXPECT_LT(lt::metrics().live_bytes - loaded, 12 * width * width * sizeof(float));
}

TEST_F(TinyGpt2, TheSeedDecidesTheTextOnAnyThread) {
  const Decoder decoder(gpt2(load_weights(folder)), {.temperature = 1, .top_p = 0.9F});
  const auto text = [&](std::uint64_t seed) {
    return tokens_of(decoder, {.prompt = {1, 2}, .max_tokens = 20, .seed = seed});
  };
  const TokenIds expected = text(7);
  std::future<TokenIds> same = std::async(std::launch::async, text, 7);
  EXPECT_NE(text(8), expected);
  EXPECT_EQ(same.get(), expected);
}

TEST_F(TinyGpt2, StopsAtTheCountTheEndTokenOrAFullCache) {
  const Decoder decoder(gpt2(load_weights(folder), 6), {.temperature = 1});
  const TokenIds all = tokens_of(decoder, {.prompt = {1, 2}, .max_tokens = 9}, Ending::full_cache);
  ASSERT_EQ(all.size(), 5);  // The last one needs no place in the cache.
  EXPECT_EQ(tokens_of(decoder, {.prompt = {1, 2}, .max_tokens = 5}), all);
  EXPECT_THAT(tokens_of(decoder, {.prompt = {1, 2}, .max_tokens = 9, .end_tokens = {all[2]}},
                        Ending::end_token),
              ElementsAre(all[0], all[1]));
}

TEST_F(TinyGpt2, RefusesWhatDoesNotFit) {
  const Weights weights = load_weights(folder);
  const Decoder decoder(gpt2(weights));
  Cache cache = decoder.make_cache();
  EXPECT_THAT([&] { start(decoder, {}, cache); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("the prompt is empty")));
  EXPECT_THAT([&] { start(decoder, TokenIds(positions + 1), cache); },
              ThrowsMessage<std::invalid_argument>(
                  HasSubstr("41 tokens, but the context holds at most 40")));
  start(decoder, TokenIds(positions), cache);
  EXPECT_THROW(decoder.append({0}, cache), std::invalid_argument);
  EXPECT_THROW(gpt2(weights, positions + 1), std::invalid_argument);
}

TEST_F(TinyGpt2, ReadsWeightsThatWereSavedWithTheHead) {
  const auto plain = load_weights(folder).tokens.to_vector<float>();
  write_weights("transformer.");
  EXPECT_EQ(load_weights(folder).tokens.to_vector<float>(), plain);
}

TEST_F(TinyGpt2, NamesTheFileOfAModelThatItWouldGetWrong) {
  const auto load_with = [&](const std::string& key, const nlohmann::json& value) {
    nlohmann::json changed = config();
    changed[key] = value;
    scratch.write("config.json", changed.dump());
    return [&] { load_weights(folder); };
  };
  EXPECT_THAT(load_with("activation_function", "relu"),
              throws(ErrorKind::format, "config.json", "gelu_new"));
  EXPECT_THAT(load_with("n_head", 0), throws(ErrorKind::format, "config.json", "n_head"));
  EXPECT_THAT(load_with("n_head", 5), throws(ErrorKind::format, "config.json", "multiple"));
  EXPECT_THAT(load_with("n_inner", 7),
              throws(ErrorKind::format, "h.0.mlp.c_fc.weight", "model.safetensors", "[64, 7]"));
  EXPECT_THAT([&] { load_weights(folder / "absent"); }, throws(ErrorKind::file, "config.json"));
}

/// How often each token is drawn, where the probabilities are 0.1, 0.5, almost 0, 0.3 and 0.1.
std::map<std::int64_t, double> shares(const Sampling& sampling) {
  constexpr int draws = 2000;
  const lt::Tensor logits = lt::log(lt::tensor(std::vector{0.1F, 0.5F, 1e-20F, 0.3F, 0.1F})) + 50;
  const lt::Function draw = lt::compile([&](const lt::Tensor& x) { return sample(x, sampling); },
                                        {lt::Spec{lt::f32, {5}}});
  const lt::CallOptions options{.generator = lt::Generator(1)};
  std::map<std::int64_t, double> found;
  for (int i = 0; i < draws; ++i) {
    found[draw({logits}, options)[0].item<std::int64_t>()] += 1.0 / draws;
  }
  return found;
}

TEST(Sampling, DrawsFromTheLikeliestTokensInProportion) {
  const auto share = [](int token, double value) { return Pair(token, DoubleNear(value, 0.04)); };
  EXPECT_THAT(shares({.temperature = 1}),
              ElementsAre(share(0, 0.1), share(1, 0.5), share(3, 0.3), share(4, 0.1)));
  EXPECT_THAT(shares({.temperature = 1, .top_p = 0.7F}),
              ElementsAre(share(1, 0.5 / 0.8), share(3, 0.3 / 0.8)));
  EXPECT_THAT(shares({.temperature = 0.5F, .top_p = 0.9F}),
              ElementsAre(share(1, 0.25 / 0.34), share(3, 0.09 / 0.34)));
  for (const Sampling greedy :
       {Sampling{1, 1, 1}, Sampling{0, 1}, Sampling{1, 0}, Sampling{1e-38F, 0.9F}}) {
    EXPECT_THAT(shares(greedy), ElementsAre(share(1, 1)));
  }
}

}  // namespace
}  // namespace generate
