#include "config.h"

#include "common/config_file.h"

namespace generate {

Config read_config(const std::filesystem::path& path) {
  const common::ConfigFile file(path);
  file.require("activation_function", "gelu_new");
  file.require("model_type", "gpt2");
  file.require("scale_attn_by_inverse_layer_idx", false);
  file.require("scale_attn_weights", true);
  file.require("tie_word_embeddings", true);
  // These ask for Python code, and for coded weights.
  file.require_unused("auto_map");
  file.require_unused("quantization_config");

  const double eps = file.number("layer_norm_epsilon");
  const bool has_inner = file.has("n_inner");
  Config config{.vocabulary = file.size("vocab_size"),
                .positions = file.size("n_positions"),
                .layers = file.size("n_layer"),
                .heads = file.size("n_head"),
                .width = file.size("n_embd"),
                .feed_forward_width = has_inner ? file.size("n_inner") : 4 * file.size("n_embd"),
                .layer_norm_eps = eps};
  if (config.width % config.heads != 0) {
    file.reject(R"(has an "n_embd" that is not a multiple of "n_head")");
  }
  if (file.has("eos_token_id")) config.end_token = file.size("eos_token_id", /*least=*/0);
  return config;
}

}  // namespace generate
