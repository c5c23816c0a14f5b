#pragma once

#include <string>
#include <string_view>

namespace tokenizer {

/// Makes valid UTF-8 of tokens, which may hold parts of characters, and parts that never join up.
class TextStream {
 public:
  /// The characters that are now whole, with U+FFFD for each one that no longer can be.
  std::string append(std::string_view bytes);
  /// U+FFFD if a character is unfinished.
  std::string finish();

 private:
  std::string unfinished_;
};

}  // namespace tokenizer
