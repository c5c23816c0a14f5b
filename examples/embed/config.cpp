#include "config.h"

#include "common/config_file.h"
#include "common/file.h"

namespace embed {

Config read_config(const std::filesystem::path& path) {
  const common::ConfigFile file(path);
  file.require("model_type", "bert");
  file.require("hidden_act", "gelu");
  file.require("position_embedding_type", "absolute");
  // These ask for attention to earlier tokens alone, for Python code, and for coded weights.
  for (const char* key : {"is_decoder", "is_causal", "auto_map", "quantization_config"}) {
    file.require_unused(key);
  }
  if (const auto adapter = path.parent_path() / "adapter_config.json";
      common::is_present(adapter)) {
    common::reject_file(adapter, "describes a PEFT adapter; merge it into the weights first");
  }

  const double eps = file.number("layer_norm_eps");
  const Config config{.vocabulary = file.size("vocab_size"),
                      .positions = file.size("max_position_embeddings"),
                      .token_types = file.size("type_vocab_size"),
                      .layers = file.size("num_hidden_layers"),
                      .heads = file.size("num_attention_heads"),
                      .width = file.size("hidden_size"),
                      .feed_forward_width = file.size("intermediate_size"),
                      .layer_norm_eps = eps};
  if (config.width % config.heads != 0) {
    file.reject(R"(has a "hidden_size" that is not a multiple of "num_attention_heads")");
  }
  return config;
}

}  // namespace embed
