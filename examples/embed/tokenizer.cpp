#include "tokenizer.h"

#include <algorithm>
#include <utility>

#include "common/file.h"
#include "common/text_file.h"

namespace embed {

SentenceTokenizer::SentenceTokenizer(const Modules& modules, const Config& config)
    : tokenizer_(modules.transformer,
                 {.model_size = config.vocabulary, .lowercase = modules.lowercase}),
      prompt_(modules.prompt),
      max_tokens_(std::min(modules.max_tokens.value_or(config.positions), config.positions)) {
  const std::size_t markers = tokenizer_.encode("").size();
  if (markers == 0) {
    // An empty sentence would have no token to pool.
    common::reject_file(modules.transformer,
                        "has a tokenizer that adds no [CLS] or [SEP], which is not supported");
  }
  if (max_tokens_ <= markers) {
    common::reject_file(modules.transformer, "has a max_seq_length of " +
                                                 std::to_string(max_tokens_) +
                                                 ", which leaves no room for text");
  }
}

TokenIds SentenceTokenizer::encode(std::string_view text, const std::string& source) const {
  common::decode_utf8(text, source);  // An error here counts the bytes of the text alone.
  return tokenizer_.encode(prompt_ + std::string(text), source);
}

TokenIds SentenceTokenizer::truncated(TokenIds ids) const {
  return tokenizer_.truncated(std::move(ids), max_tokens_);
}

std::int64_t SentenceTokenizer::prompt_tokens() const {
  if (prompt_.empty()) return 0;
  const TokenIds ids = truncated(encode(""));
  return std::ssize(ids) - (tokenizer_.is_special(ids.back()) ? 1 : 0);
}

}  // namespace embed
