#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "io/scratch_files.h"

namespace embed {

inline nlohmann::json tiny_config() {
  return {{"model_type", "bert"}, {"vocab_size", 6},         {"max_position_embeddings", 512},
          {"type_vocab_size", 2}, {"num_hidden_layers", 1},  {"num_attention_heads", 2},
          {"hidden_size", 8},     {"intermediate_size", 12}, {"layer_norm_eps", 1e-12}};
}

/// Fills `folder` with a model of random weights that knows the words "a", "b" and "c".
inline void write_tiny_model(const lt::test_files::ScratchFolder& folder) {
  nlohmann::json header;
  std::vector<float> values;
  std::mt19937 random(1);
  const auto add = [&](const std::string& name, const std::vector<std::int64_t>& shape) {
    const std::size_t begin = values.size() * sizeof(float);
    const std::int64_t count = shape.size() == 1 ? shape[0] : shape[0] * shape[1];
    for (std::int64_t i = 0; i < count; ++i) {
      values.push_back(std::uniform_real_distribution<float>(-1, 1)(random));
    }
    header[name] = {{"dtype", "F32"},
                    {"shape", shape},
                    {"data_offsets", {begin, values.size() * sizeof(float)}}};
  };
  const auto add_with_bias = [&](const std::string& name, const std::vector<std::int64_t>& shape) {
    add(name + ".weight", shape);
    add(name + ".bias", {shape[0]});
  };

  add("embeddings.word_embeddings.weight", {6, 8});
  add("embeddings.position_embeddings.weight", {512, 8});
  add("embeddings.token_type_embeddings.weight", {2, 8});
  add_with_bias("embeddings.LayerNorm", {8});
  const std::string layer = "encoder.layer.0.";
  for (const char* name : {"self.query", "self.key", "self.value", "output.dense"}) {
    add_with_bias(layer + "attention." + name, {8, 8});
  }
  add_with_bias(layer + "attention.output.LayerNorm", {8});
  add_with_bias(layer + "intermediate.dense", {12, 8});
  add_with_bias(layer + "output.dense", {8, 12});
  add_with_bias(layer + "output.LayerNorm", {8});

  folder.write("model.safetensors",
               lt::test_files::safetensors(header.dump(), lt::test_files::bytes_of(values)));
  folder.write("config.json", tiny_config().dump());
  folder.write("vocab.txt", "[UNK]\n[CLS]\n[SEP]\na\nb\nc\n");
}

/// Makes `folder` one of sentence-transformers, with these modules after the pooling.
inline void write_modules(const lt::test_files::ScratchFolder& folder,
                          const nlohmann::json& pooling,
                          const std::vector<std::string>& more = {}) {
  const std::string package = "sentence_transformers.models.";
  nlohmann::json modules{{{"path", ""}, {"type", package + "Transformer"}},
                         {{"path", "1_Pooling"}, {"type", package + "Pooling"}}};
  for (const std::string& name : more) {
    modules.push_back({{"path", "2_" + name}, {"type", package + name}});
  }
  folder.write("modules.json", modules.dump());
  std::filesystem::create_directory(folder.path() / "1_Pooling");
  folder.write("1_Pooling/config.json", pooling.dump());
}

}  // namespace embed
