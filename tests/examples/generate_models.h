#pragma once

// The real model with what Hugging Face makes of it, and a tiny one that needs no download.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "io/scratch_files.h"
#include "options.h"
#include "tokenizer/tokenizer.h"

namespace generate {

using tokenizer::TokenIds;

/// A line that bench/peers/generate_reference.py wrote, from OpenAI's GPT-2 (MIT licence).
struct Reference {
  std::string text;
  TokenIds ids;
  TokenIds greedy;            ///< Empty for a text that checks the tokenizer alone.
  std::vector<float> logits;  ///< Every 5,000th of those that chose the last greedy token.
};

inline std::vector<Reference> references() {
  std::ifstream file(LT_SOURCE_DIR "/tests/examples/generate_reference.jsonl");
  std::vector<Reference> all;
  for (std::string line; std::getline(file, line);) {
    const nlohmann::json fields = nlohmann::json::parse(line);
    all.push_back({fields.at("text").get<std::string>(), fields.at("ids").get<TokenIds>(),
                   fields.value("greedy", TokenIds()),
                   fields.value("logits", std::vector<float>())});
  }
  return all;
}

class RealGpt2 : public ::testing::Test {
 protected:
  void SetUp() override {
    // The weights come last, so a failed download skips the tests instead of failing them.
    if (!std::filesystem::exists(folder / "model.safetensors")) {
      GTEST_SKIP() << "There is no model in " << folder << ". Run scripts/fetch-model to get it.";
    }
  }

  std::filesystem::path folder = default_model_folder();
};

/// Random weights. The id of each byte is its value, and then come four merged tokens and the end.
class TinyGpt2 : public ::testing::Test {
 protected:
  static constexpr std::int64_t vocabulary = 261;
  static constexpr std::int64_t positions = 40;
  static constexpr std::int64_t width = 64;

  TinyGpt2() {
    scratch.write("config.json", config().dump());
    scratch.write("vocab.json", tokens().dump());
    scratch.write("merges.txt", "#version: 0.2\nb c\na b\na a\n\u0120 aa\n");
    write_weights("");
  }

  static nlohmann::json config() {
    return {{"model_type", "gpt2"},
            {"vocab_size", vocabulary},
            {"n_positions", positions},
            {"n_layer", 2},
            {"n_head", 4},
            {"n_embd", width},
            {"layer_norm_epsilon", 1e-5}};
  }

  static nlohmann::json tokens() {
    nlohmann::json ids{
        {"bc", 256}, {"ab", 257}, {"aa", 258}, {"\u0120aa", 259}, {"<|endoftext|>", 260}};
    for (int byte = 0, spare = 256; byte < 256; ++byte) {
      const int code = byte <= 32 || (byte >= 127 && byte <= 160) || byte == 173 ? spare++ : byte;
      const std::string two_bytes{static_cast<char>(0xC0 + code / 64),
                                  static_cast<char>(0x80 + code % 64)};
      ids[code < 128 ? std::string(1, static_cast<char>(code)) : two_bytes] = byte;
    }
    return ids;
  }

  void write_weights(const std::string& prefix) const {
    nlohmann::json header;
    std::vector<float> values;
    std::mt19937 random(1);
    const auto add = [&](const std::string& name, const std::vector<std::int64_t>& shape) {
      const std::size_t begin = values.size() * sizeof(float);
      const std::int64_t count = shape.size() == 1 ? shape[0] : shape[0] * shape[1];
      std::uniform_real_distribution<float> uniform(-0.5F, 0.5F);
      for (std::int64_t i = 0; i < count; ++i) values.push_back(uniform(random));
      header[prefix + name] = {{"dtype", "F32"},
                               {"shape", shape},
                               {"data_offsets", {begin, values.size() * sizeof(float)}}};
    };
    const auto add_affine = [&](const std::string& name, const std::vector<std::int64_t>& shape) {
      add(name + ".weight", shape);
      add(name + ".bias", {shape.back()});
    };

    add("wte.weight", {vocabulary, width});
    add("wpe.weight", {positions, width});
    add_affine("ln_f", {width});
    for (const std::string layer : {"h.0", "h.1"}) {
      add_affine(layer + ".ln_1", {width});
      add_affine(layer + ".attn.c_attn", {width, 3 * width});
      add_affine(layer + ".attn.c_proj", {width, width});
      add_affine(layer + ".ln_2", {width});
      add_affine(layer + ".mlp.c_fc", {width, 4 * width});
      add_affine(layer + ".mlp.c_proj", {4 * width, width});
    }
    scratch.write("model.safetensors",
                  lt::test_files::safetensors(header.dump(), lt::test_files::bytes_of(values)));
  }

  lt::test_files::ScratchFolder scratch;
  std::filesystem::path folder = scratch.path();
};

}  // namespace generate
