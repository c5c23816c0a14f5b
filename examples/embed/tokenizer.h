#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "config.h"
#include "modules.h"
#include "tokenizer/tokenizer.h"

namespace embed {

using tokenizer::TokenIds;

/// The folder's tokenizer, with the prompt and the limit on length that the folder sets.
class SentenceTokenizer {
 public:
  SentenceTokenizer(const Modules& modules, const Config& config);

  /// [CLS], the tokens of the prompt and `text`, and [SEP]. Throws `lt::Error` if `text` is not
  /// UTF-8. `source` names it in the message.
  TokenIds encode(std::string_view text, const std::string& source = "the text") const;
  /// Cuts the text so that at most `max_tokens()` are left, and keeps [CLS] and [SEP].
  TokenIds truncated(TokenIds ids) const;

  /// The folder's own limit, or the model's positions if it sets none or they are fewer.
  std::size_t max_tokens() const { return max_tokens_; }
  /// How many tokens the prompt takes, with the [CLS] before it. It is 0 without a prompt.
  std::int64_t prompt_tokens() const;

 private:
  tokenizer::Tokenizer tokenizer_;
  std::string prompt_;
  std::size_t max_tokens_;
};

}  // namespace embed
