#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tokenizer {

/// A token that is found in the text as a whole, before the rest is cut into words.
struct AddedToken {
  std::string content;
  std::int64_t id = 0;
  bool special = false;      ///< It marks something for the model, as [CLS] does.
  bool normalized = false;   ///< It is looked for after the text has been normalised.
  bool single_word = false;  ///< It does not count inside a word.
  bool lstrip = false;       ///< It swallows the spaces before it.
  bool rstrip = false;       ///< It swallows the spaces after it.
};

/// Finds added tokens in text: the leftmost first, and of several there the longest.
class AddedTokenFinder {
 public:
  struct Part {
    std::string_view text;           ///< Plain text, which may be empty.
    std::optional<std::int64_t> id;  ///< The token after it. The last part has none.
  };

  void add(AddedToken token);
  /// `text` must be UTF-8.
  std::vector<Part> split(std::string_view text) const;

 private:
  const AddedToken* longest_at_start(std::string_view text) const;

  /// By first byte, and then from the longest to the shortest.
  std::array<std::vector<AddedToken>, 256> tokens_;
};

}  // namespace tokenizer
