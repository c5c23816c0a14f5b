#include "config.h"

#include <lt/error.h>

#include <nlohmann/json.hpp>

#include <fstream>
#include <limits>
#include <string>

#include "text_file.h"

namespace embed {

using Json = nlohmann::json;

Config read_config(const std::filesystem::path& path) {
  const auto error = [&](const std::string& problem) {
    return lt::Error(lt::ErrorKind::format, path.string() + " " + problem);
  };
  const Json json = Json::parse(open_file(path), nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) throw error("is not a JSON object");

  const auto require = [&](const std::string& key, const Json& supported) {
    const Json value = json.value(key, supported);
    if (value == supported) return;
    throw error("has \"" + key + "\": " + value.dump() + ", but only " + supported.dump() +
                " is supported");
  };
  require("model_type", "bert");
  require("hidden_act", "gelu");
  require("position_embedding_type", "absolute");

  const auto size = [&](const std::string& key) {
    const Json value = json.value(key, Json());
    if (!value.is_number_unsigned() || value == 0 || value > std::numeric_limits<int>::max()) {
      throw error("needs a \"" + key + "\" that is a whole number from 1 to 2^31 - 1");
    }
    return value.get<std::int64_t>();
  };
  const Json eps = json.value("layer_norm_eps", Json());
  if (!eps.is_number()) throw error("needs a \"layer_norm_eps\" that is a number");

  const Config config{.vocabulary = size("vocab_size"),
                      .positions = size("max_position_embeddings"),
                      .token_types = size("type_vocab_size"),
                      .layers = size("num_hidden_layers"),
                      .heads = size("num_attention_heads"),
                      .width = size("hidden_size"),
                      .feed_forward_width = size("intermediate_size"),
                      .layer_norm_eps = eps.get<double>()};
  if (config.width % config.heads != 0) {
    throw error(R"(has a "hidden_size" that is not a multiple of "num_attention_heads")");
  }
  return config;
}

}  // namespace embed
