#include "config.h"

#include <lt/error.h>

#include <nlohmann/json.hpp>

#include <fstream>
#include <limits>
#include <string>

#include "text_file.h"

namespace generate {

using Json = nlohmann::json;

Config read_config(const std::filesystem::path& path) {
  const auto error = [&](const std::string& problem) {
    return lt::Error(lt::ErrorKind::format, path.string() + " " + problem);
  };
  const Json json = Json::parse(embed::open_file(path), nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) throw error("is not a JSON object");

  const Json supported{{"model_type", "gpt2"},
                       {"activation_function", "gelu_new"},
                       {"scale_attn_weights", true},
                       {"scale_attn_by_inverse_layer_idx", false},
                       {"tie_word_embeddings", true}};
  for (const auto& [key, value] : supported.items()) {
    if (json.value(key, value) == value) continue;
    throw error("has \"" + key + "\": " + json.at(key).dump() + ", but only " + value.dump() +
                " is supported");
  }

  const auto size = [&](const std::string& key) {
    const Json value = json.value(key, Json());
    if (!value.is_number_unsigned() || value == 0 || value > std::numeric_limits<int>::max()) {
      throw error("needs a \"" + key + "\" that is a whole number from 1 to 2^31 - 1");
    }
    return value.get<std::int64_t>();
  };
  const Json eps = json.value("layer_norm_epsilon", Json());
  if (!eps.is_number()) throw error("needs a \"layer_norm_epsilon\" that is a number");
  const bool has_inner = !json.value("n_inner", Json()).is_null();

  const Config config{.vocabulary = size("vocab_size"),
                      .positions = size("n_positions"),
                      .layers = size("n_layer"),
                      .heads = size("n_head"),
                      .width = size("n_embd"),
                      .feed_forward_width = has_inner ? size("n_inner") : 4 * size("n_embd"),
                      .layer_norm_eps = eps.get<double>()};
  if (config.width % config.heads != 0) {
    throw error(R"(has an "n_embd" that is not a multiple of "n_head")");
  }
  return config;
}

}  // namespace generate
