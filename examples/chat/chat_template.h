#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/tokenizer.h"

namespace chat {

/// How a model expects the messages of a conversation to be marked.
struct ChatTemplate {
  enum class Style : std::uint8_t { chatml, llama3 };

  /// A model's own template is a program in Jinja, which this does not run. It knows ChatML in the
  /// usual spellings, and throws `std::invalid_argument` for any other text.
  static ChatTemplate recognized(std::string_view jinja);

  Style style = Style::chatml;
  std::optional<std::string> system{};  ///< The message that opens a conversation.
};

/// Turns messages into tokens. What a message says stays text, even if it spells a marker.
class MessageEncoder {
 public:
  /// Throws `std::invalid_argument` if the tokenizer lacks the style's markers.
  MessageEncoder(ChatTemplate format, tokenizer::Tokenizer words);

  /// All that comes before the first message of the user.
  tokenizer::TokenIds opening() const;
  /// A message of the user, and the start of the reply.
  tokenizer::TokenIds question(const std::string& text) const;
  /// What follows any message. Its first token is the one with which the model ends a reply.
  const tokenizer::TokenIds& closing() const { return closing_; }

 private:
  std::int64_t marker(const std::string& name) const;
  tokenizer::TokenIds unclosed(const std::string& role, const std::string& text) const;

  ChatTemplate format_;
  tokenizer::Tokenizer words_;
  tokenizer::TokenIds closing_;
};

inline void append(tokenizer::TokenIds& ids, const tokenizer::TokenIds& more) {
  ids.insert(ids.end(), more.begin(), more.end());
}

}  // namespace chat
