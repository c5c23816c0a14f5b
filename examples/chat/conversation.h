#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "chat_template.h"
#include "decoding/continuation.h"
#include "options.h"

namespace chat {

/// A compiled model, with all that turns its tokens into text and back.
struct Assistant {
  static Assistant load(const Options& options);

  tokenizer::Tokenizer words;
  MessageEncoder messages;
  tokenizer::TokenIds end_tokens;
  decoding::Decoder decoder;
};

/// Keeps the keys and values of all that has been said, so a reply costs only its own tokens.
class Conversation {
 public:
  /// The assistant must outlive it.
  Conversation(const Assistant& assistant, const Options& options);

  /// Hands the reply to `print` in pieces of valid UTF-8. Throws `std::invalid_argument`, and
  /// changes nothing, if the message does not fit.
  decoding::Ending reply(const std::string& message,
                         const std::function<void(std::string_view)>& print);

 private:
  const Assistant* assistant_;
  decoding::Cache cache_;
  /// For the next reply. Its prompt is what comes between the cache and the next message.
  decoding::Request next_;
};

}  // namespace chat
