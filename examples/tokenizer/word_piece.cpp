#include "word_piece.h"

#include <optional>

#include "common/text_file.h"

namespace tokenizer {

WordPiece::WordPiece(const common::ConfigFile& settings, const Vocabulary& vocabulary)
    : continuation_prefix_(settings.text("continuing_subword_prefix")),
      longest_word_(settings.size("max_input_chars_per_word")) {
  const std::string unknown = settings.text("unk_token");
  const std::optional<std::int64_t> id = vocabulary.id_of(unknown);
  if (!id) settings.reject("lacks the token " + unknown);
  unknown_ = *id;
}

TokenIds WordPiece::encode(std::string_view word, const Vocabulary& vocabulary) const {
  if (common::decode_utf8(word, "a word").size() > longest_word_) return {unknown_};
  TokenIds ids;
  while (!word.empty()) {
    const std::string prefix = ids.empty() ? "" : continuation_prefix_;
    std::string piece = prefix + std::string(word.substr(0, vocabulary.longest_token()));
    // A piece that ends in the middle of a character is no token, and so needs no care.
    std::optional<std::int64_t> id;
    while (piece.size() > prefix.size()) {
      id = vocabulary.id_of(piece);
      if (id) break;
      piece.pop_back();
    }
    if (!id) return {unknown_};
    ids.push_back(*id);
    word.remove_prefix(piece.size() - prefix.size());
  }
  return ids;
}

}  // namespace tokenizer
