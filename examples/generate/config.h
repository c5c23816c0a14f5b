#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace generate {

/// The sizes of a GPT-2 model.
struct Config {
  std::int64_t vocabulary = 0;
  std::int64_t positions = 0;
  std::int64_t layers = 0;
  std::int64_t heads = 0;
  std::int64_t width = 0;
  std::int64_t feed_forward_width = 0;
  double layer_norm_eps = 0;
  /// The token with which the model ends a text, if config.json names one.
  std::optional<std::int64_t> end_token{};
};

/// Reads a Hugging Face config.json. Throws `lt::Error` for a model that `gpt2` would get wrong.
Config read_config(const std::filesystem::path& path);

}  // namespace generate
