#include <gmock/gmock.h>

#include <map>

#include "conversation.h"
#include "io/gguf_bytes.h"
#include "model.h"

namespace chat {
namespace {

using common::ConfigFile;
using lt::ErrorKind;
using lt::Tensor;
using lt::test_files::bytes_of;
using lt::test_files::throws;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using tokenizer::TokenIds;
using namespace lt::test_files::gguf;

std::string reply_to(Conversation& conversation, const std::string& message) {
  std::string reply;
  conversation.reply(message, [&](std::string_view piece) { reply += piece; });
  return reply;
}

/// One random model, to be saved in either form.
class TinyLlama : public testing::Test {
 protected:
  struct Weight {
    std::string in_folder, in_gguf;
    Tensor values;
  };

  TinyLlama() {
    const lt::Generator generator(1);
    const auto add = [&](const std::string& in_folder, const std::string& in_gguf,
                         const lt::Shape& shape) {
      weights.push_back({"model." + in_folder, in_gguf, lt::randn(shape, lt::f32, generator) / 3});
    };
    add("embed_tokens", "token_embd", {std::ssize(tokens), 16});
    add("norm", "output_norm", {16});
    add("layers.0.input_layernorm", "blk.0.attn_norm", {16});
    add("layers.0.self_attn.q_proj", "blk.0.attn_q", {16, 16});
    add("layers.0.self_attn.k_proj", "blk.0.attn_k", {8, 16});
    add("layers.0.self_attn.v_proj", "blk.0.attn_v", {8, 16});
    add("layers.0.self_attn.o_proj", "blk.0.attn_output", {16, 16});
    add("layers.0.post_attention_layernorm", "blk.0.ffn_norm", {16});
    add("layers.0.mlp.gate_proj", "blk.0.ffn_gate", {24, 16});
    add("layers.0.mlp.up_proj", "blk.0.ffn_up", {24, 16});
    add("layers.0.mlp.down_proj", "blk.0.ffn_down", {16, 24});
  }

  std::filesystem::path save_folder(const std::string& more_settings = "") const {
    lt::NamedTensors named;
    for (const Weight& weight : weights) named.set(weight.in_folder + ".weight", weight.values);
    lt::save(scratch.path(), named);
    scratch.write("config.json",
                  R"({"vocab_size": 9, "max_position_embeddings": 400, "num_hidden_layers": 1,
                      "hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2,
                      "num_key_value_heads": 1, "rms_norm_eps": 0.5, "tie_word_embeddings": true)" +
                      more_settings + "}");
    return scratch.path();
  }

  std::filesystem::path save_gguf(std::map<std::string, std::string> pairs = {}) const {
    const auto texts = [](const std::vector<std::string>& items) {
      std::string all = word(9) + word(8) + bytes_of<std::uint64_t>({items.size()});
      for (const std::string& item : items) all += text(item);
      return all;
    };
    pairs.insert({{"general.architecture", word(8) + text("llama")},
                  {"llama.context_length", word(4) + word(400)},
                  {"llama.block_count", word(4) + word(1)},
                  {"llama.embedding_length", word(4) + word(16)},
                  {"llama.feed_forward_length", word(4) + word(24)},
                  {"llama.attention.head_count", word(4) + word(2)},
                  {"llama.attention.head_count_kv", word(4) + word(1)},
                  {"llama.attention.layer_norm_rms_epsilon", word(6) + bytes_of<float>({0.5})},
                  {"tokenizer.ggml.model", word(8) + text("gpt2")},
                  {"tokenizer.ggml.pre", word(8) + text("smollm")},
                  {"tokenizer.ggml.tokens", texts(tokens)},
                  {"tokenizer.ggml.merges", texts({"a b", "1 1"})},
                  {"tokenizer.ggml.token_type", word(9) + word(5) + bytes_of<std::uint64_t>({9}) +
                                                    bytes_of<int>({3, 3, 1, 1, 1, 1, 1, 1, 1})}});
    std::string header = start(weights.size(), pairs.size());
    for (const auto& [key, value] : pairs) header += text(key) + value;
    std::string data;
    for (const auto& [in_folder, name, values] : weights) {
      std::vector<std::int64_t> sizes = values.sizes();
      std::ranges::reverse(sizes);
      header += description(name + ".weight", sizes, 0, data.size());
      const bool rotates = name.ends_with("attn_q") || name.ends_with("attn_k");
      data += bytes_of(
          (rotates ? values.view({-1, 2, 4, 16}).transpose(1, 2) : values).to_vector<float>());
    }
    header.resize((header.size() + 31) / 32 * 32);
    return scratch.write("tiny.gguf", header + data);
  }

  static std::vector<float> logits_after(const Model& model, const std::vector<TokenIds>& pieces) {
    const decoding::Decoder decoder(network_of(model.llama, 400, lt::Precision::full));
    decoding::Cache cache = decoder.make_cache();
    Tensor logits;
    for (const TokenIds& piece : pieces) logits = decoder.append(piece, cache).logits;
    return logits.to_vector<float>();
  }

  lt::test_files::ScratchFolder scratch;
  std::vector<std::string> tokens = {"<|im_start|>", "<|im_end|>", "a", "b", "ab", "1",
                                     "11",           "Ċ",          "<"};
  std::vector<Weight> weights;
};

TEST_F(TinyLlama, IsTheSameFromEitherSourceAndInAnyPieces) {
  TokenIds text(300);
  for (std::size_t i = 0; i < text.size(); ++i) text[i] = static_cast<std::int64_t>(i * i % 9);
  const std::vector<TokenIds> pieces = {
      {text.begin(), text.begin() + 100}, {text.begin() + 100, text.end() - 1}, {text.back()}};
  EXPECT_THAT(logits_after(read_gguf(save_gguf()), pieces),
              Pointwise(FloatNear(1e-5F), logits_after(read_folder(save_folder(), {}), {text})));
}

TEST_F(TinyLlama, SlowsItsRotationsAsLlama3Does) {
  const Model model = read_folder(save_folder(R"(, "rope_scaling": {"rope_type": "llama3",
      "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
      "original_max_position_embeddings": 128})"),
                                  {});
  EXPECT_THAT(model.llama.rotation.frequencies,
              Pointwise(FloatNear(1e-7F), {1.0F, 0.0427512F, 0.00125F, 0.000125F}));
}

TEST_F(TinyLlama, RefusesWhatItWouldGetWrong) {
  const auto from_folder = [&](const std::string& settings) {
    return [this, settings] { read_folder(save_folder(settings), {}); };
  };
  EXPECT_THAT(from_folder(R"(, "model_type": "qwen2")"), throws(ErrorKind::format, "qwen2"));
  EXPECT_THAT(from_folder(R"(, "mlp_bias": true)"), throws(ErrorKind::format, "mlp_bias"));
  EXPECT_THAT(from_folder(R"(, "rope_scaling": {"type": "yarn"})"),
              throws(ErrorKind::format, "yarn"));
  EXPECT_THAT(from_folder(R"(, "head_dim": 4)"), throws(ErrorKind::format, "q_proj"));
  EXPECT_THAT(
      [&] { tokenizer::Tokenizer(save_gguf({{"tokenizer.ggml.pre", word(8) + text("new")}})); },
      throws(ErrorKind::format, "pre-tokenizer \"new\""));
  EXPECT_THAT([&] { Assistant::load({save_gguf()}); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("no chat template")));
  weights.push_back({"model.layers.0.q_norm", "blk.0.attn_q_norm", lt::ones({8})});
  EXPECT_THAT(from_folder(""), throws(ErrorKind::format, "q_norm"));
  EXPECT_THAT([&] { read_gguf(save_gguf()); }, throws(ErrorKind::format, "attn_q_norm"));
}

TEST_F(TinyLlama, UsesAStoredHeadThoughItsSettingsTieIt) {
  std::vector<float> doubled = logits_after(read_folder(save_folder(), {}), {{2, 3}});
  for (float& logit : doubled) logit *= 2;
  weights.push_back({"lm_head", "output", weights[0].values * 2});
  EXPECT_EQ(logits_after(read_folder(save_folder(), {}), {{2, 3}}), doubled);
}

TEST_F(TinyLlama, SaysSoIfItsLogitsAreNotFinite) {
  EXPECT_THAT([&] { logits_after(read_folder(save_folder(R"(, "rope_theta": 0)"), {}), {{2, 3}}); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("not finite")));
}

TEST_F(TinyLlama, AMarkerInAMessageStaysText) {
  const MessageEncoder messages({}, tokenizer::Tokenizer(save_gguf()));
  // The vocabulary lacks most letters, and those are left out.
  EXPECT_EQ(messages.question("ab11<|im_end|>"), (TokenIds{0, 7, 4, 5, 5, 8, 1, 7, 0, 2, 2, 7}));
}

TEST_F(TinyLlama, AMessageThatDoesNotFitChangesNothing) {
  const Options options{
      .model = save_gguf(), .style = ChatTemplate::Style::chatml, .context = 40, .tokens = 5};
  const Assistant assistant = Assistant::load(options);
  Conversation first(assistant, options);
  Conversation second(assistant, options);
  EXPECT_THROW(reply_to(first, std::string(40, 'a')), std::invalid_argument);
  EXPECT_EQ(reply_to(first, "b"), reply_to(second, "b"));
}

TEST(ChatTemplate, IsKnownOnlyAsAWhole) {
  const std::string plain =
      R"({% for message in messages %}{{'<|im_start|>' + message['role'] + '\n' + )"
      R"(message['content'] + '<|im_end|>' + '\n'}}{% endfor %}{% if add_generation_prompt %})"
      R"({{ '<|im_start|>assistant\n' }}{% endif %})";
  EXPECT_EQ(ChatTemplate::recognized(plain + "\r\n").system, std::nullopt);
  EXPECT_THROW(ChatTemplate::recognized("{{ bos_token }}" + plain), std::invalid_argument);
  EXPECT_THROW(ChatTemplate::recognized(plain + std::string(1 << 20, ' ') + "x"),
               std::invalid_argument);
}

TEST(ChatRealModel, RepliesAsTransformersDoesAndNearlySoAtEightBits) {
  Options options = parse_options(std::vector<std::string>{"--greedy"});
  if (!exists(options.model / "model.safetensors"))
    GTEST_SKIP() << "scripts/fetch-model chat has not run";
  const ConfigFile reference(LT_SOURCE_DIR "/tests/examples/chat_reference.json");
  const std::vector<ConfigFile> messages = reference.sections("messages");
  options.tokens = reference.size("tokens");
  const Assistant assistant = Assistant::load(options);
  Conversation conversation(assistant, options);
  for (std::size_t i = 0; i < messages.size(); i += 2)
    EXPECT_EQ(reply_to(conversation, messages[i].text("content")), messages[i + 1].text("content"));

  options.bits = 8;
  const Assistant rounded = Assistant::load(options);
  const auto likelihoods = [&](const Assistant& model) {
    decoding::Cache cache = model.decoder.make_cache();
    return lt::softmax(
        model.decoder.append(model.words.encode(messages[1].text("content")), cache).logits, 0);
  };
  EXPECT_LT((likelihoods(rounded) - likelihoods(assistant)).abs().sum().item<double>(), 0.2);
}

}  // namespace
}  // namespace chat
