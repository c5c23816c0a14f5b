#include <algorithm>
#include <numbers>
#include <set>
#include <sstream>

#include "model.h"

namespace chat {
namespace {

using common::ConfigFile;
namespace fs = std::filesystem;

Sizes sizes_in(const ConfigFile& config) {
  config.require("model_type", "llama");
  config.require("hidden_act", "silu");
  for (const char* key :
       {"attention_bias", "mlp_bias", "rope_interleaved", "auto_map", "quantization_config"})
    config.require_unused(key);
  const std::int64_t width = config.size("hidden_size");
  const std::int64_t heads = config.size("num_attention_heads");
  const Sizes sizes{
      .vocabulary = config.size("vocab_size"),
      .positions = config.size("max_position_embeddings"),
      .layers = config.size("num_hidden_layers"),
      .width = width,
      .feed_forward_width = config.size("intermediate_size"),
      .heads = heads,
      .key_heads = config.has("num_key_value_heads") ? config.size("num_key_value_heads") : heads,
      .head_width = config.has("head_dim") ? config.size("head_dim") : width / heads};
  check_sizes(sizes, config);
  return sizes;
}

std::vector<float> frequencies_in(const ConfigFile& config, std::int64_t head_width) {
  // transformers 5 keeps all of these together, and 4 only those that scale.
  const ConfigFile rope =
      config.section(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  const ConfigFile& with_base = rope.has("rope_theta") ? rope : config;
  for (const ConfigFile& part : {rope, config}) part.require("partial_rotary_factor", 1);
  std::vector<float> frequencies = rotary_frequencies(
      with_base.has("rope_theta") ? with_base.number("rope_theta") : 10000, head_width);
  const std::string type = rope.text("rope_type", rope.text("type", "default"));
  if (type == "default") return frequencies;
  if (type != "llama3") config.unsupported("the rope_type \"" + type + '"');

  // Pairs that turned seldom within the original context are slowed, and those between in part.
  const double low = rope.number("low_freq_factor");
  const double high = rope.number("high_freq_factor");
  for (float& frequency : frequencies) {
    const double turns =
        rope.number("original_max_position_embeddings") * frequency / (2 * std::numbers::pi);
    const double kept = turns > high ? 1 : std::max((turns - low) / (high - low), 0.0);
    frequency *= static_cast<float>(kept + ((1 - kept) / rope.number("factor")));
  }
  return frequencies;
}

std::string template_in(const fs::path& folder) {
  if (const fs::path path = folder / "chat_template.jinja"; common::is_present(path))
    return (std::ostringstream() << common::open_file(path).rdbuf()).str();
  const ConfigFile config = ConfigFile::if_present(folder / "tokenizer_config.json");
  if (!config.value("chat_template").is_array()) return config.text("chat_template", "");
  for (const ConfigFile& named : config.sections("chat_template")) {
    if (named.value("name") == "default") return named.text("template");
  }
  return "";
}

void add_end_tokens(const ConfigFile& file, std::vector<std::int64_t>& tokens) {
  for (const ConfigFile::Json& id : file.value("eos_token_id")) {
    if (!id.is_number_unsigned()) file.reject(R"(needs an "eos_token_id" of whole numbers)");
    tokens.push_back(id.get<std::int64_t>());
  }
}

}  // namespace

Model read_folder(const fs::path& folder, std::optional<int> bits) {
  const ConfigFile config(folder / "config.json");
  const Sizes sizes = sizes_in(config);
  const lt::NamedTensors weights = lt::load(folder);
  std::set<std::string> read;
  const auto tensor = [&](const std::string& name, const lt::Shape& shape) {
    lt::Tensor found = weights.at(*read.insert(name + ".weight").first);
    if (!is_floating(found.dtype())) common::reject_file(folder, "has " + name + " as integers");
    require_sizes(folder, name, found.shape(), shape);
    return found;
  };
  const auto norm = [&](const std::string& name) {
    return tensor(name, {sizes.width}).to(lt::f32);
  };
  const auto matrix = [&](const std::string& name, std::int64_t outputs, std::int64_t inputs) {
    const lt::Tensor found = tensor(name, {outputs, inputs});
    return bits ? Matrix(lt::quantize(found, {.bits = *bits})) : Matrix(found);
  };
  // Errors in a token's vector, or in the logits, cost the most, so these keep eight bits.
  const auto table = [&](const std::string& name) {
    const lt::Tensor found = tensor(name, {sizes.vocabulary, sizes.width});
    return bits ? Matrix(lt::quantize(found)) : Matrix(found);
  };

  Model model{{sizes, config.number("rms_norm_eps")}, template_in(folder)};
  Llama& llama = model.llama;
  const std::int64_t queries = sizes.heads * sizes.head_width;
  const std::int64_t keys = sizes.key_heads * sizes.head_width;
  for (std::int64_t i = 0; i < sizes.layers; ++i) {
    const std::string layer = "model.layers." + std::to_string(i);
    llama.layers.push_back(
        {.attention_norm = norm(layer + ".input_layernorm"),
         .query = matrix(layer + ".self_attn.q_proj", queries, sizes.width),
         .key = matrix(layer + ".self_attn.k_proj", keys, sizes.width),
         .value = matrix(layer + ".self_attn.v_proj", keys, sizes.width),
         .attention_out = matrix(layer + ".self_attn.o_proj", sizes.width, queries),
         .feed_forward_norm = norm(layer + ".post_attention_layernorm"),
         .gate = matrix(layer + ".mlp.gate_proj", sizes.feed_forward_width, sizes.width),
         .up = matrix(layer + ".mlp.up_proj", sizes.feed_forward_width, sizes.width),
         .down = matrix(layer + ".mlp.down_proj", sizes.width, sizes.feed_forward_width)});
  }
  // Tied tables are usually stored once, under either name.
  const auto is_left_out = [&](const std::string& name) {
    return config.flag("tie_word_embeddings", false) && !weights.contains(name + ".weight");
  };
  llama.tokens = table(is_left_out("model.embed_tokens") ? "lm_head" : "model.embed_tokens");
  llama.final_norm = norm("model.norm");
  llama.output =
      is_left_out("lm_head") || is_left_out("model.embed_tokens") ? llama.tokens : table("lm_head");
  for (const auto& [name, unused] : weights) {
    if (!read.contains(name) && !name.ends_with("rotary_emb.inv_freq")) reject_unread(folder, name);
  }
  llama.rotation = {frequencies_in(config, sizes.head_width)};
  add_end_tokens(config, model.end_tokens);
  add_end_tokens(ConfigFile::if_present(folder / "generation_config.json"), model.end_tokens);
  return model;
}

}  // namespace chat
