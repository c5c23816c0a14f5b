#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/config_file.h"
#include "vocabulary.h"

namespace tokenizer {

/// BERT's way to cut a word into tokens: "catsup" is "cats" and "##up".
class WordPiece {
 public:
  /// `settings` is the "model" of a tokenizer.json.
  WordPiece(const common::ConfigFile& settings, const Vocabulary& vocabulary);

  /// Takes the longest known piece each time and never backs up: a dead end makes the word unknown.
  TokenIds encode(std::string_view word, const Vocabulary& vocabulary) const;

 private:
  std::string continuation_prefix_;
  /// In characters. A longer word is unknown.
  std::size_t longest_word_;
  std::int64_t unknown_ = 0;
};

}  // namespace tokenizer
