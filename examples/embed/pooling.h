#pragma once

#include <lt/tensor.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace embed {

/// How the vectors of a sentence's tokens become one, as in sentence-transformers.
struct Pooling {
  enum class Mode : std::uint8_t {
    cls,                   ///< The first token.
    max,                   ///< The largest value in each column.
    mean,                  ///< The sum over the number of tokens.
    mean_sqrt_len_tokens,  ///< The sum over the square root of that number.
    weighted_mean,         ///< A mean in which each token weighs its position, from 1.
    last_token,
  };

  /// Their results are joined end to end.
  std::vector<Mode> modes{Mode::mean};
  /// Whether the tokens of the folder's prompt count.
  bool include_prompt = true;
  /// Whether the result is scaled to length 1.
  bool normalize = false;
  /// How many values are kept of it, after that scaling.
  std::optional<std::int64_t> kept_width{};

  /// Of the result, for tokens of `token_width`.
  std::int64_t width(std::int64_t token_width) const;

  /// From `tokens`, [batch, tokens, width], and a mask that is false on the padding at the end,
  /// [batch, tokens], to a row per sentence. Each starts with `prompt_tokens` of the prompt.
  lt::Tensor operator()(const lt::Tensor& tokens, const lt::Tensor& mask,
                        std::int64_t prompt_tokens) const;
};

}  // namespace embed
